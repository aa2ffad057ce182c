#pragma once

#include <deque>
#include <map>

#include "shim/recorder/thread_log.hpp"

namespace kernmark::recording {

// The application's start/end ranges. They belong to no thread, so the launches of all threads lie in them.
// It is not thread-safe.
class ProcessRanges {
 public:
  // A range that has begun or ended, and the period that must be told.
  struct News {
    std::uint32_t period;
    ProcessRange range;
  };

  // `period` is 0 while nothing is recorded.
  std::uint64_t start(std::string text, std::uint64_t step, std::uint32_t period);
  void end(std::uint64_t id, std::uint32_t period);
  void begin_period(std::uint32_t period);

  // The application's, in the order of their starts.
  std::vector<ProcessRange> open() const;
  std::vector<News> take_news();

 private:
  std::map<std::uint64_t, ProcessRange> open_;
  std::vector<News> news_;
  std::deque<ProcessRange> timed_steps_;  // the last of a pause, for the next period
  std::uint64_t started_ = 0;
};

}  // namespace kernmark::recording
