#include "shim/session/map_store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "core/base/clock.hpp"
#include "core/base/messages.hpp"
#include "core/map/files.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

constexpr std::int64_t kShortestPauseNs = 20'000'000;
constexpr std::int64_t kLongestPauseNs = 2'000'000'000;
// Looking at the files takes at most about this share of a thread's time.
constexpr std::int64_t kPauseToWorkRatio = 500;

constexpr std::size_t kManyFiles = 32;

}  // namespace

// Relative paths are fixed now, so that a later chdir does not make the maps vanish.
MapStore::MapStore(const std::vector<std::string>& paths) {
  std::array<char, PATH_MAX> folder{};
  const bool knows_folder = getcwd(folder.data(), folder.size()) != nullptr;
  for (const std::string& path : paths) {
    paths_.push_back(path.starts_with('/') || !knows_folder ? path : folder.data() + ("/" + path));
  }
}

bool MapStore::is_time_to_look() const noexcept {
  return !paths_.empty() && time_on(CLOCK_MONOTONIC_COARSE) >= next_look_ns_.load(std::memory_order_relaxed);
}

bool MapStore::files_changed() noexcept {
  const std::int64_t start = time_on(CLOCK_MONOTONIC);
  const bool changed = stamp_of_all() != stamp_.load(std::memory_order_relaxed);
  const std::int64_t work = time_on(CLOCK_MONOTONIC) - start;
  next_look_ns_.store(start + std::clamp(work * kPauseToWorkRatio, kShortestPauseNs, kLongestPauseNs),
                      std::memory_order_relaxed);
  return changed;
}

bool MapStore::may_have_new_files() noexcept {
  const std::int64_t now = time_on(CLOCK_REALTIME_COARSE);
  const std::int64_t newest = newest_change_ns();
  if (seen_change_ns_ == newest) return false;
  // Another change in the same tick of the clock would have the same time.
  seen_change_ns_ = newest < now ? newest : 0;
  return true;
}

std::int64_t MapStore::newest_change_ns() const noexcept {
  std::int64_t newest = 0;
  for (const std::string& path : paths_) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0)
      newest = std::max(newest, status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec);
  }
  return newest;
}

std::uint64_t MapStore::stamp_of_all() const noexcept {
  std::uint64_t stamp = 0;
  for (const std::string& path : paths_) stamp += change_stamp(path.c_str());
  return stamp;
}

std::vector<std::string> MapStore::files_at(const std::string& path) {
  try {
    return map_files_at(path);
  } catch (const MapError& error) {
    complain(path, error.what());
    return {};
  }
}

bool MapStore::reload(TextPool& pool) {
  const std::uint64_t stamp = stamp_of_all();
  std::map<std::string, Loaded> files;
  for (const std::string& path : paths_) {
    expects_maps_ = expects_maps_ || is_folder(path);
    for (const std::string& file : files_at(path)) {
      if (!files.contains(file)) files[file] = load(file, pool);
    }
  }
  const Maps before = maps();
  files_ = std::move(files);
  has_many_files_ = files_.size() > kManyFiles;
  stamp_.store(stamp, std::memory_order_relaxed);
  Maps now = maps();
  if (now == before) return false;
  use(Catalog(std::move(now)));
  return true;
}

bool MapStore::add_new_files(TextPool& pool) {
  std::vector<std::string> files;
  for (const std::string& path : paths_) std::ranges::move(files_at(path), std::back_inserter(files));
  return add(files, pool);
}

bool MapStore::add_own_file(std::string_view name, TextPool& pool) {
  std::vector<std::string> files;
  for (const std::string& path : paths_) {
    if (std::string file = file_in(path, name); change_stamp(file.c_str()) != 0)
      files.push_back(std::move(file));
  }
  if (!files.empty()) seen_change_ns_ = newest_change_ns();
  return add(files, pool);
}

// It leaves the stamp as it is, so the next whole look still finds what else has changed.
bool MapStore::add(const std::vector<std::string>& files, TextPool& pool) {
  Maps added;
  for (const std::string& file : files) {
    if (files_.contains(file)) continue;
    const Loaded& loaded = files_.emplace(file, load(file, pool)).first->second;
    if (loaded.map) added.push_back(loaded.map);
  }
  has_many_files_ = files_.size() > kManyFiles;
  if (added.empty()) return false;
  use(catalog_->with(std::move(added)));
  return true;
}

void MapStore::use(Catalog catalog) {
  expects_maps_ = expects_maps_ || !catalog.empty();
  catalog_ = std::make_shared<Catalog>(std::move(catalog));
}

MapStore::Maps MapStore::maps() const {
  Maps maps;
  for (const auto& [file, loaded] : files_) {
    if (loaded.map) maps.push_back(loaded.map);
  }
  return maps;
}

std::shared_ptr<const CompiledMap> MapStore::load_apart(const std::string& file, TextPool& pool) {
  return (files_apart_[file] = load(file, pool)).map;
}

MapStore::Loaded MapStore::load(const std::string& file, TextPool& pool) {
  const std::uint64_t stamp = change_stamp(file.c_str());
  // A live emitter's map is asked for both ways.
  for (const Files* files : {&files_apart_, &files_}) {
    const auto known = files->find(file);
    // A file that was deleted after it was read still describes the program.
    if (known != files->end() && (known->second.stamp == stamp || stamp == 0)) return known->second;
  }
  try {
    return {stamp, load_compiled_map(file, pool)};
  } catch (const MapError& error) {
    complain(file, error.what());
    return {stamp, nullptr};
  }
}

void MapStore::complain(const std::string& path, const std::string& message) {
  if (named_as_faulty_.insert(path).second) say(message + " (this map is not used)");
}

}  // namespace kernmark
