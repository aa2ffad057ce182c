#pragma once

#include <ctime>

#include "core/formats/recording_records.hpp"

namespace kernmark::recording {

// On the clock that CUPTI converts GPU times to.
inline Time now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * Time{1'000'000'000} + time.tv_nsec;
}

}  // namespace kernmark::recording
