#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/paths.hpp"

namespace kernmark {

using Command = std::vector<std::string>;

// A file that is opened later must not take the place of a standard stream that is closed. To a program that
// this one starts, the stream is still closed.
void reserve_standard_streams();

std::optional<std::filesystem::path> find_on_path(const std::string& program);

// nsys on PATH, or else the one inside Nsight Compute.
std::optional<std::filesystem::path> find_nsys();

// As exec takes its arguments and its environment, with a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& words);

// Returns only if the program could not be started, with errno set.
void replace_process(Command command);

struct Finished {
  int status;          // as a shell gives it: 127 if it could not be started
  std::string output;  // stdout and stderr
};

// `while_waiting` is called a few times a second.
Finished run_captured(
    const Command& command, const std::function<void()>& while_waiting = [] {});

// A shell gives this status, plus the signal's number.
inline constexpr int kEndedBySignal = 128;
int shell_status(int wait_status);

// A private folder that is removed with its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace kernmark
