#include "cli/run/run_folder.hpp"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "analysis/readers/run_files.hpp"
#include "cli/run/running_job.hpp"
#include "core/base/wording.hpp"
#include "core/formats/record_requests.hpp"
#include "core/formats/recording.hpp"
#include "core/map/files.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// In the scratch folder. `kernmark run` holds it for as long as it lives.
constexpr const char* kLockName = "lock";

void make_private_folder(const fs::path& path) {
  if (fs::is_directory(path)) return;
  make_private_folder(path.parent_path());
  const int error = mkdir(path.c_str(), S_IRWXU) == 0 ? 0 : errno;
  // Another rank may have made it first.
  if (error != 0 && !fs::is_directory(path))
    throw std::system_error(error, std::generic_category(), path.string() + ": the folder cannot be made");
}

// In maps/ and code/: an emitter's name and a hash of the content, or the number of a map that was given.
bool is_named_by_a_run(const fs::path& file) {
  std::string digest;
  for (int digit = 0; digit < 16; ++digit) digest += "[0-9a-f]";
  const std::string pattern = "run-@(+([a-z])-" + digest + "|given-+([0-9]))?(-+([0-9a-f]))?(.*)";
  return file.filename() == kStatementsName ||
         fnmatch(pattern.c_str(), file.filename().c_str(), FNM_EXTMATCH) == 0;
}

std::string default_folder(unsigned number) {
  return number == 1 ? "kernmark-out" : "kernmark-out-" + std::to_string(number);
}

fs::path earlier_attempt(const fs::path& folder, unsigned number) {
  return folder / ("attempt-" + std::to_string(number));
}

}  // namespace

RunFolder::RunFolder(const std::string& path, bool force, Membership membership)
    : own_(std::move(membership)), name_(rank() ? "rank" + std::to_string(*rank()) : "trace") {
  const Taking taking = force ? Taking::any_folder : Taking::free_folder;
  if (!path.empty()) {
    if (const std::optional<std::string> refusal = claim(path, taking))
      throw std::runtime_error(path + ": " + *refusal);
    return;
  }
  // An older job that looks the same may lack this rank, so the newest folder is asked first.
  unsigned newest = 0;
  while (rank() && !force && fs::exists(fs::path(default_folder(newest + 1)) / kManifestName)) ++newest;
  if (newest > 0 && !claim(default_folder(newest), Taking::only_own_job)) return;
  for (unsigned number = 1; claim(default_folder(number), taking);) ++number;
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
  close(lock_);
}

bool RunFolder::has_trace() const {
  return std::ranges::any_of(fs::directory_iterator(path_), [&](const fs::path& file) {
    return is_trace_file(file) && owner_of(file) == name_;
  });
}

void RunFolder::note_ending(int exit_status, const std::map<std::string, std::string>& versions) const {
  // nsys's has the command line and the environment.
  chmod((trace() += ".nsys-rep").c_str(), S_IRUSR | S_IWUSR);
  const LockedManifest file(path_);
  std::optional<Manifest> manifest = file.read();
  if (!manifest) return;
  for (RankRecord& record : manifest->ranks) {
    if (record.realtime_ns != own_.record.realtime_ns) continue;
    record.exit_status = exit_status;
    record.versions.insert(versions.begin(), versions.end());
  }
  file.write(*manifest);
}

// A run writes its command file before any trace, and its lock before anything else in its scratch folder.
std::optional<fs::path> RunFolder::users_file_in_the_way() const {
  fs::path manifest = path_ / kManifestName;
  const bool has_manifest = read_manifest(path_).has_value();
  const std::vector<fs::path> files = files_of_runs();
  const bool has_command = std::ranges::count(files, kCommandExtension, &fs::path::extension) > 0;
  if (!has_manifest && !has_command) {
    // An empty one is that of a rank that is just starting.
    if (fs::exists(manifest) && (!fs::is_regular_file(manifest) || !fs::is_empty(manifest)) &&
        !read_manifest(path_))
      return manifest;
    if (!files.empty()) return files.front();
  }
  const auto has = [&](const char* name) { return fs::exists(scratch() / name); };
  std::error_code gone;
  const bool is_in_use = fs::exists(scratch()) && !fs::is_empty(scratch(), gone) && !gone;
  return is_in_use && !has(kLockName) && !has(kGivenMapsName) ? std::optional(scratch()) : std::nullopt;
}

std::optional<std::string> RunFolder::claim(const fs::path& path, Taking taking) {
  path_ = fs::absolute(path);
  if (path_.string().find(':') != std::string::npos) {
    throw std::runtime_error(path_.string() +
                             ": KERNMARK_MAP cannot hold a path with a ':'; choose another folder with -o");
  }
  const char* const is_taken = "an earlier run is there; choose another folder, or replace it with --force";
  if (const auto file = is_folder(path_) ? users_file_in_the_way() : std::nullopt)
    return "kernmark did not write " + file->filename().string() +
           ", and would have to replace it; choose another folder";
  // A folder that an older kernmark filled is left as it is.
  if (taking != Taking::any_folder && is_folder(path_) && !files_of_runs().empty() &&
      !fs::exists(path_ / kManifestName))
    return is_taken;
  make_private_folder(maps());
  const LockedManifest file(path_);
  std::optional<Manifest> manifest = file.read();
  const Relation relation = manifest ? relation_to(*manifest) : Relation::other_job;
  if (relation == Relation::other_job) {
    if (taking == Taking::only_own_job || (taking == Taking::free_folder && !files_of_runs().empty()))
      return is_taken;
    if (std::ranges::any_of(scratch_folders_in(path_), [](const fs::path& each) {
          return recording::is_alive((each / kLockName).c_str());
        }))
      return "a job is still running there; choose another folder";
    if (taking == Taking::any_folder) remove_earlier_job();
  }
  if (relation == Relation::restart) set_attempt_aside();
  if (relation != Relation::same_attempt) manifest = Manifest{own_.job};
  manifest->ranks.push_back(own_.record);
  file.write(*manifest);

  std::string command_line;
  for (const std::string& word : own_.record.command) append_item(command_line, " ", word);
  write_whole(trace() += kCommandExtension, command_line + "\n");
  fs::remove_all(scratch());
  make_private_folder(scratch());
  lock_ = recording::hold_alive_lock((scratch() / kLockName).c_str());
  return std::nullopt;
}

// Launchers do not always give a job an id of its own. But no job has one rank twice, or two sizes.
RunFolder::Relation RunFolder::relation_to(const Manifest& manifest) const {
  const RankRecord& own = own_.record;
  if (!rank() || manifest.job.launcher != own_.job.launcher || manifest.job.id != own_.job.id)
    return Relation::other_job;
  bool is_taken = false;
  bool is_restarted = false;
  for (const RankRecord& other : manifest.ranks) {
    const bool is_same_agent = other.host == own.host && other.agent == own.agent;
    is_taken = is_taken || other.rank == own.rank;
    // When one host's workers fail, the other hosts restart theirs without counting it.
    is_restarted = is_restarted || (is_same_agent && other.attempt < own.attempt) ||
                   (is_same_agent && other.rank == own.rank && !own.agent.empty());
  }
  if (is_restarted) return Relation::restart;
  return is_taken || manifest.job.size != own_.job.size ? Relation::other_job : Relation::same_attempt;
}

// Those that `kernmark run` made, and not the user's own.
std::vector<fs::path> RunFolder::files_of_runs() const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path_)) {
    if (is_of_a_run(file)) files.push_back(file);
  }
  return files;
}

void RunFolder::remove_earlier_job() const {
  for (const fs::path& file : files_of_runs()) fs::remove(file);
  for (unsigned number = 1; fs::exists(earlier_attempt(path_, number) / kManifestName); ++number)
    fs::remove_all(earlier_attempt(path_, number));
  for (unsigned number = 1; fs::is_symlink(recording_folder(path_, number) / "maps"); ++number)
    fs::remove_all(recording_folder(path_, number));
  for (const std::string& map : map_files_at(maps())) {
    if (is_named_by_a_run(map)) fs::remove(map);
  }
  std::error_code missing;
  for (const fs::path& copy : fs::directory_iterator(code(), missing)) {
    if (is_named_by_a_run(copy)) fs::remove(copy);
  }
}

// The traces of the attempt that failed may show why, so they become a run folder of their own.
void RunFolder::set_attempt_aside() const {
  unsigned number = 1;
  while (fs::exists(earlier_attempt(path_, number))) ++number;
  const fs::path aside = earlier_attempt(path_, number);
  make_private_folder(aside);
  fs::copy_file(path_ / kManifestName, aside / kManifestName);
  fs::create_directory_symlink("../maps", aside / "maps");
  for (const fs::path& file : files_of_runs()) fs::rename(file, aside / file.filename());
  for (unsigned count = 1; fs::is_symlink(recording_folder(path_, count) / "maps"); ++count)
    fs::rename(recording_folder(path_, count), recording_folder(aside, count));
}

}  // namespace kernmark
