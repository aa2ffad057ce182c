#pragma once

#include <cstdint>
#include <ctime>

namespace kernmark {

// In nanoseconds.
inline std::int64_t time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace kernmark
