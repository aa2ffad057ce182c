#pragma once

#include "core/base/clock.hpp"
#include "core/formats/recording_records.hpp"

namespace kernmark::recording {

// Under WSL, CUPTI's times are on CLOCK_MONOTONIC_RAW. This is added to them, and is 0 elsewhere.
inline constinit std::atomic<Time> start_of_raw_clock{0};

// Since 1970, at the pace of the clock that CUPTI converts GPU times to.
inline Time now() {
  const Time start = start_of_raw_clock.load(std::memory_order_relaxed);
  return start + time_on(start == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC_RAW);
}

}  // namespace kernmark::recording
