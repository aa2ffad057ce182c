#include "analysis/counters/clocks.hpp"

#include <algorithm>

namespace kernmark {

void Clocks::add(const ClockSample& sample) {
  ++samples;
  sm_mhz += static_cast<double>(sample.sm_mhz);
  memory_mhz += static_cast<double>(sample.memory_mhz);
  milliwatts += static_cast<double>(sample.milliwatts);
  for (std::size_t reason = 0; reason < throttled.size(); ++reason)
    throttled.at(reason) += (sample.reasons & kThrottleReasons.at(reason).bits) != 0 ? 1 : 0;
}

const ThrottleReason* Clocks::main_reason() const {
  const auto* const most = std::ranges::max_element(throttled);
  return *most > 0 ? &kThrottleReasons.at(most - throttled.begin()) : nullptr;
}

double Clocks::share_of(const ThrottleReason& reason) const {
  return throttled.at(&reason - kThrottleReasons.data()) / samples;
}

}  // namespace kernmark
