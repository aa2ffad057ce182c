#include "analysis/readers/run_files.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/formats/gpu_samples.hpp"
#include "core/formats/manifest.hpp"
#include "core/formats/memory_profile.hpp"
#include "core/formats/recording.hpp"

namespace kernmark {

namespace fs = std::filesystem;

namespace {

// With no owner, those of all.
std::vector<std::string> files_in(const fs::path& folder, std::string_view extension,
                                  const std::string& owner = {}) {
  std::vector<std::string> files;
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(folder, unreadable)) {
    if (file.extension() == extension && (owner.empty() || owner_of(file) == owner)) files.push_back(file);
  }
  std::ranges::sort(files, comes_before);
  return files;
}

}  // namespace

bool comes_before(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

std::optional<unsigned> rank_of(const fs::path& file) {
  const std::string owner = owner_of(file);
  const char* end = owner.data() + owner.size();
  unsigned rank = 0;
  if (!owner.starts_with("rank")) return std::nullopt;
  const auto [stop, error] = std::from_chars(owner.data() + 4, end, rank);
  return error == std::errc{} && stop == end ? std::optional(rank) : std::nullopt;
}

std::string owner_of(const fs::path& file) {
  const std::string name = file.filename();
  return name.substr(0, name.find_first_of(".-"));
}

bool is_trace_file(const fs::path& file) {
  const fs::path kind = file.extension();
  return kind == ".nsys-rep" || kind == ".sqlite" || kind == ".qdstrm" || kind == recording::kExtension;
}

bool is_of_a_run(const fs::path& file) {
  const fs::path kind = file.extension();
  // Only these have more than their owner in their names.
  const bool is_of_process = kind == recording::kExtension || kind == recording::kSideExtension ||
                             kind == kMemoryExtension || kind == kGpuSamplesExtension;
  if (kind == kGpuSamplesExtension && owner_of(file) == kOwnerOfRecords) return true;
  const bool is_named_by_owner =
      (is_trace_file(file) || kind == kCommandExtension) && file.stem() == owner_of(file);
  return (is_of_process || is_named_by_owner) && (owner_of(file) == "trace" || rank_of(file));
}

std::vector<std::string> side_files_of(const fs::path& trace) {
  return files_in(fs::absolute(trace).parent_path(), recording::kSideExtension, owner_of(trace));
}

std::vector<std::string> gpu_sample_files_of(const fs::path& trace) {
  std::error_code gone;
  const fs::path folder = fs::canonical(trace, gone).parent_path();
  std::vector<std::string> files = files_in(folder, kGpuSamplesExtension);
  std::erase_if(files, [&](const std::string& file) {
    return owner_of(file) != owner_of(trace) && owner_of(file) != kOwnerOfRecords;
  });
  return files;
}

// The folder of one `kernmark record` has links to its job's traces.
std::vector<std::string> memory_files_at(const fs::path& path) {
  std::error_code gone;
  if (path.extension() == kMemoryExtension) return {path};
  if (!fs::is_directory(path))
    return files_in(fs::canonical(path, gone).parent_path(), kMemoryExtension, owner_of(path));
  const std::vector<std::string> traces = files_in(path, recording::kExtension);
  const bool is_of_record = !traces.empty() && fs::is_symlink(traces[0]);
  return files_in(is_of_record ? fs::canonical(traces[0], gone).parent_path() : path, kMemoryExtension);
}

std::optional<int> exit_status_of_job(const fs::path& folder) {
  std::optional<int> status;
  const Manifest manifest = read_manifest(folder).value_or(Manifest{});
  for (const RankRecord& record : manifest.ranks) {
    if (record.exit_status && status.value_or(0) == 0) status = record.exit_status;
  }
  return status;
}

}  // namespace kernmark
