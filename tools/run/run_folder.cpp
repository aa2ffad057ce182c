#include "run/run_folder.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "map/files.hpp"
#include "recorder/format.hpp"
#include "trace/open.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// The launcher nearest to the process comes first: torchrun may itself run under srun.
std::optional<unsigned> rank_in_job() {
  for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* value = std::getenv(variable);
    unsigned rank = 0;
    if (value && std::from_chars(value, value + std::strlen(value), rank).ec == std::errc{}) return rank;
  }
  return std::nullopt;
}

void make_private_folder(const fs::path& path) {
  if (fs::is_directory(path)) return;
  make_private_folder(path.parent_path());
  if (mkdir(path.c_str(), S_IRWXU) != 0 && !fs::is_directory(path)) {
    throw std::system_error(errno, std::generic_category(), path.string() + ": the folder cannot be made");
  }
}

}  // namespace

RunFolder::RunFolder(const std::string& path, bool force, const std::string& command_line)
    : rank_(rank_in_job()), name_(rank_ ? "rank" + std::to_string(*rank_) : "trace") {
  for (unsigned attempt = 1;; ++attempt) {
    path_ = fs::absolute(!path.empty()  ? path
                         : attempt == 1 ? "kernmark-out"
                                        : "kernmark-out-" + std::to_string(attempt));
    if (path_.string().find(':') != std::string::npos) {
      throw std::runtime_error(path_.string() +
                               ": KERNMARK_MAP cannot hold a path with a ':'; choose another folder with -o");
    }
    make_private_folder(maps());
    if (force) remove_earlier_run();
    if (claim(command_line)) return;
    if (!path.empty())
      throw std::runtime_error(
          path + ": an earlier run is there; choose another folder, or replace it with --force");
  }
}

bool RunFolder::has_recording() const {
  return std::ranges::any_of(fs::directory_iterator(path_), [&](const fs::path& file) {
    return file.extension() == recording::kExtension && owner_of(file) == name_;
  });
}

bool RunFolder::claim(const std::string& command_line) const {
  const std::string stem = trace();
  // A report would add up a job's ranks and a single process's run.
  if (fs::exists((path_ / (rank_ ? "trace" : "rank0")) += kCommandExtension) ||
      fs::exists(stem + ".nsys-rep"))
    return false;
  std::FILE* file = std::fopen((stem + kCommandExtension).c_str(), "wxe");
  if (!file && errno != EEXIST)
    throw std::system_error(errno, std::generic_category(), path_.string() + ": cannot be written");
  if (!file) return false;
  std::fputs((command_line + "\n").c_str(), file);
  std::fclose(file);
  return true;
}

void RunFolder::remove_earlier_run() const {
  std::error_code gone_already;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string owner = owner_of(entry);
    const bool is_ranks = owner.starts_with("rank") && owner.size() > 4 &&
                          owner.find_first_not_of("0123456789", 4) == std::string::npos;
    const fs::path kind = entry.path().extension();
    const bool is_ours = kind == kCommandExtension || kind == ".nsys-rep" || kind == ".sqlite" ||
                         kind == ".qdstrm" || kind == recording::kExtension;
    // The other ranks may have begun already.
    if (is_ours && (owner == name_ || owner == "trace" || (is_ranks && !rank_)))
      fs::remove(entry, gone_already);
  }
  if (rank_) return;
  for (const std::string& map : map_files_at(maps())) {
    if (fs::path(map).filename().string().starts_with("run-")) fs::remove(map, gone_already);
  }
}

}  // namespace kernmark
