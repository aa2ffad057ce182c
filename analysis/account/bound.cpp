#include "analysis/account/bound.hpp"

#include <algorithm>

namespace kernmark {

double dram_share(const Measured& measured, const Peaks& peaks) {
  return peaks.bytes > 0 ? 1e9 * measured.sums.dram_bytes() / static_cast<double>(measured.ns) / peaks.bytes
                         : 0;
}

Bound bound_of(const Measured& measured, const Peaks& peaks) {
  // Below this, Nsight Compute blames latency. A kernel's ramps up and down do not count.
  constexpr double kWellUsed = 0.6;
  constexpr double kRampsNs = 4000;
  constexpr double kMostForRamps = 0.5;
  constexpr double kFilled = 0.5;
  // In the order of Bound.
  const std::array shares{dram_share(measured, peaks), measured.per_ns(Counter::tensor_active_ns),
                          measured.per_ns(Counter::issue_active_ns)};
  const auto* const most = std::ranges::max_element(shares);
  const double ramps = kRampsNs * static_cast<double>(measured.launches) / static_cast<double>(measured.ns);
  if (*most * (1 + std::min(ramps, kMostForRamps)) >= kWellUsed)
    return static_cast<Bound>(most - shares.begin());
  return measured.per_ns(Counter::sm_active_ns) < kFilled ? Bound::parallelism : Bound::unclear;
}

}  // namespace kernmark
