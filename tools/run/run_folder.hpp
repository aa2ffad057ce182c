#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace kernmark {

// Where one `kernmark run` keeps its files. The ranks of a job share the folder, each under its own name.
class RunFolder {
 public:
  // Makes the folder, private to the user, and claims this rank's name in it. With no `path`, takes the
  // first free one of kernmark-out, kernmark-out-2 and so on. Throws if an earlier run is there, unless
  // `force`.
  RunFolder(const std::string& path, bool force, const std::string& command_line);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path maps() const { return path_ / "maps"; }
  // Without an extension.
  std::filesystem::path trace() const { return path_ / name_; }
  const std::optional<unsigned>& rank() const { return rank_; }
  bool has_recording() const;

 private:
  bool claim(const std::string& command_line) const;
  void remove_earlier_run() const;

  std::optional<unsigned> rank_;
  std::string name_;
  std::filesystem::path path_;
};

}  // namespace kernmark
