#include "analysis/memory/memory_files.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/attribution/stack_labels.hpp"
#include "analysis/readers/run_files.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/paths.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// A row takes some 200 bytes, so this is a million labels.
constexpr std::uintmax_t kLargestProfile = 256U << 20U;

class ProfileReader {
 public:
  explicit ProfileReader(const std::vector<std::string>& symbols) : symbols_(symbols) {}

  void read(const fs::path& file) {
    const std::optional<int> exit_status = exit_status_of_job(file.parent_path());
    MemoryProfile profile = decode(file);
    if (!profile.rank) profile.rank = rank_of(file);
    for (DeviceMemory& device : profile.devices) {
      for (MemoryMoment* moment : {&device.peak, device.failure ? &device.failure->moment : nullptr}) {
        if (moment) name_stacks_in(*moment);
      }
      for (MemoryGrowth& growth : device.growth) name_stack(growth.site);
      (device.allocator == Allocator::xla ? plans_ : all_)
          .push_back({std::move(device), pool_,
                      profile.rank ? fmt::format("rank {}", *profile.rank)
                                   : fmt::format("process {}", profile.process_id),
                      profile.process_id, exit_status});
    }
  }

  // XLA takes one pool from the driver, and its compiler has planned what goes where. That holds for each
  // device.
  std::vector<GpuMemory> finish() {
    for (const GpuMemory& plan : plans_) {
      for (GpuMemory& each : all_) {
        const Bytes pool = each.peak_bytes();
        if (each.process_id != plan.process_id || each.allocator != Allocator::driver ||
            pool < plan.peak_bytes())
          continue;
        const Bytes foreign = each.peak.foreign;
        each.allocator = Allocator::xla;
        each.peak = plan.peak;
        each.peak.foreign = foreign;
        each.most_reserved = each.peak.reserved = pool;
        each.curve = plan.curve;
        each.growth.clear();
        each.failure.reset();
      }
    }
    return std::move(all_);
  }

 private:
  MemoryProfile decode(const fs::path& file) const {
    try {
      if (fs::file_size(file) > kLargestProfile)
        throw std::runtime_error("no memory profile is larger than 256 MiB");
      return decode_memory_profile(content_of(file), *pool_);
    } catch (const std::runtime_error& error) {
      throw TraceError(file.string() + ": " + error.what());
    }
  }

  void name_stacks_in(MemoryMoment& moment) {
    name_stack(moment.site);
    for (MemoryRow& row : moment.rows) name_stack(row.site);
    for (MemoryRow& row : moment.outside) name_stack(row.site);
  }

  void name_stack(AllocationSite& site) {
    if (!site.stack) return;
    const auto id = reinterpret_cast<SiteId>(site.stack);
    stacks_.add(id, site.stack);
    Context context;
    stacks_.apply(id, context);
    site = {context.label, stacks_.site(id)->source};
  }

  std::shared_ptr<TextPool> pool_ = std::make_shared<TextPool>();
  SymbolFiles symbols_;
  StackLabels stacks_{symbols_, *pool_};
  std::vector<GpuMemory> all_;
  std::vector<GpuMemory> plans_;
};

}  // namespace

std::vector<GpuMemory> read_memory(const Sources& sources) {
  ProfileReader reader(sources.symbols);
  std::set<fs::path> done;
  for (const std::string& path : sources.traces) {
    if (!fs::exists(path)) throw TraceError(path + ": no such file or folder");
    for (const std::string& file : memory_files_at(path)) {
      const bool is_wanted = sources.only_files_named.empty() || owner_of(file) == sources.only_files_named;
      if (is_wanted && done.insert(fs::weakly_canonical(file)).second) reader.read(file);
    }
  }
  return reader.finish();
}

std::vector<GpuMemory> memory_of(const Process& process) {
  try {
    ProfileReader reader({});
    for (const fs::path file : memory_files_at(process.trace)) {
      if (file.filename().string().starts_with(fmt::format("{}-{}-", owner_of(file), process.id)))
        reader.read(file);
    }
    return reader.finish();
  } catch (const TraceError& error) {
    warn(error.what());
    return {};
  }
}

}  // namespace kernmark
