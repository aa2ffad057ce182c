#include "analysis/memory/gpu_memory.hpp"

#include <algorithm>

#include "analysis/attribution/label_path.hpp"
#include "analysis/system/units.hpp"

namespace kernmark {
namespace {

// A list of losses grows too, by four bytes a step.
constexpr Bytes kRoundsOfLongJob = 100'000;
// A short run's few rises may be a queue that is filling.
constexpr std::uint64_t kRisesOfLeak = 5;

}  // namespace

std::string size_text(Bytes bytes) {
  constexpr std::array<std::string_view, 5> kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  return scaled(static_cast<double>(bytes), kUnits, 3, 1024);
}

Bytes sum_of(const std::vector<MemoryRow>& rows) {
  Bytes sum = 0;
  for (const MemoryRow& row : rows) sum += row.bytes;
  return sum;
}

BytesByKind by_kind(const std::vector<MemoryRow>& rows) {
  BytesByKind kinds{};
  for (const MemoryRow& row : rows) kinds.at(static_cast<std::size_t>(row.kind)) += row.bytes;
  return kinds;
}

Where GpuMemory::where(const AllocationSite& site) const {
  return {frame_of({.label = site.label}, *pool), site.source, nullptr, site.user_source};
}

std::optional<Bytes> GpuMemory::headroom() const {
  if (total == 0) return std::nullopt;
  return total - std::min(total, peak_bytes() + sum_of(peak.outside) + peak.kept_for_graphs + peak.foreign);
}

std::vector<MemoryGrowth> GpuMemory::leaks() const {
  std::vector<MemoryGrowth> found = growth;
  std::erase_if(found, [&](const MemoryGrowth& each) {
    return each.bytes_per_round == 0 || (each.rises < kRisesOfLeak && !has_run_out());
  });
  std::ranges::stable_sort(found, std::greater{}, &MemoryGrowth::bytes_per_round);
  Bytes per_round = 0;
  for (const MemoryGrowth& each : found) per_round += each.bytes_per_round;
  if (total == 0 || per_round < std::max(headroom().value_or(0), total / 10) / kRoundsOfLongJob)
    found.clear();
  return found;
}

Bytes GpuMemory::leaked_per_round() const {
  Bytes sum = 0;
  for (const MemoryGrowth& each : leaks()) sum += each.bytes_per_round;
  return sum;
}

bool GpuMemory::has_run_out() const {
  using Outcome = FailedAllocation::Outcome;
  return failure && (failure->outcome == Outcome::fatal ||
                     (failure->outcome == Outcome::last && exit_status.value_or(0) != 0));
}

const GpuMemory* fullest_of(const std::vector<GpuMemory>& all) {
  const auto fullest = std::ranges::max_element(all, {}, &GpuMemory::fullness);
  return fullest == all.end() ? nullptr : &*fullest;
}

}  // namespace kernmark
