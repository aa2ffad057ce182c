#include "analysis/account/bound.hpp"

#include <algorithm>

namespace kernmark {

double dram_share(const Measured& measured, const Peaks& peaks) {
  return peaks.bytes > 0 ? 1e9 * measured.sums.dram_bytes() / static_cast<double>(measured.ns) / peaks.bytes
                         : 0;
}

Bound bound_of(const Measured& measured, const Peaks& peaks) {
  // A kernel of 20 us reaches no more than about this, since it ramps up and down.
  constexpr double kWellUsed = 0.4;
  constexpr double kFilled = 0.5;
  // In the order of Bound.
  const std::array shares{dram_share(measured, peaks), measured.per_ns(Counter::tensor_active_ns),
                          measured.per_ns(Counter::issue_active_ns)};
  const auto* const most = std::ranges::max_element(shares);
  if (*most >= kWellUsed) return static_cast<Bound>(most - shares.begin());
  return measured.per_ns(Counter::sm_active_ns) < kFilled ? Bound::parallelism : Bound::unclear;
}

}  // namespace kernmark
