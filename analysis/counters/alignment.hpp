#pragma once

#include <vector>

#include "analysis/counters/measured.hpp"

namespace kernmark {

// Each process's CUPTI converts the GPU's times for itself, so the sampler's differ from the recorder's.
inline constexpr Time kLargestClockOffsetNs = 1'000'000;

// When a device was running any of a process's launches.
class BusyTime {
 public:
  // Takes them in order of their start.
  void add(Time start, Time end);

  // Goes through time from one moment on.
  class Cursor {
   public:
    Cursor(const BusyTime& busy, Time from);
    // How long the device has been busy before then, in all.
    Time before(Time time);

   private:
    const BusyTime& busy_;
    std::size_t next_;
  };

 private:
  struct Stretch {
    Time start;
    Time end;
    Time busy_before;
  };
  std::vector<Stretch> stretches_;
};

// Multiprocessors are active only while something runs. So this moves each burst of samples, by at most
// `largest_offset`, to where the least activity is left with no launch. A burst that still has much has seen
// another process, and is removed; the result is false then.
bool align(std::vector<CounterSample>& samples, const BusyTime& busy, Time largest_offset);

}  // namespace kernmark
