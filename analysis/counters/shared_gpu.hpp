#pragma once

#include <vector>

#include "analysis/counters/measured.hpp"

namespace kernmark {

// When a device was running any of a process's launches.
class BusyTime {
 public:
  // Takes them in order of their start.
  void add(Time start, Time end);
  Time between(Time start, Time end) const { return before(end) - before(start); }

 private:
  struct Stretch {
    Time start;
    Time end;
    Time busy_before;
  };

  Time before(Time time) const;

  std::vector<Stretch> stretches_;
};

// Multiprocessors are active only while something runs. So a burst of samples with much activity and no
// launch for it has seen another process. This removes those, and is true if there were any.
bool remove_bursts_of_others(std::vector<CounterSample>& samples, const BusyTime& busy);

}  // namespace kernmark
