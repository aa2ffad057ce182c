#pragma once

#include <span>

#include "attribution/profile.hpp"

namespace kernmark {

// What the NVTX events say about one launch.
struct RangesAtLaunch {
  Context context;
  const HostEvent* program = nullptr;
  const HostEvent* buffer = nullptr;
  std::uint64_t node_table = 0;  // of a graph launch
  std::vector<DeclaredScope> declared_scopes;
};

// Puts the events in the order that RangeSweep needs.
void sort_events(std::vector<HostEvent>& events);

// Finds the ranges that are open at each of a series of launches, in order of thread, then time.
class RangeSweep {
 public:
  RangeSweep(std::span<const HostEvent> events, TextPool& pool) : events_(events), pool_(pool) {}

  // kernmark's ranges enclose the API call, or, under a static runtime, begin or end inside it.
  RangesAtLaunch during(const ApiCall& call);

  // The application's ranges count only if they end before `before`.
  Context at(std::uint32_t thread, Time moment, Time before);

 private:
  void advance(std::uint32_t thread, Time moment);
  RangesAtLaunch describe(Time own_ranges_end_before) const;

  std::span<const HostEvent> events_;  // those that have not begun
  TextPool& pool_;
  std::uint32_t thread_ = 0;
  struct OpenRange {
    const HostEvent* event;
    Work work;
  };
  std::vector<OpenRange> open_;
  const HostEvent* previous_range_ = nullptr;
  const HostEvent* last_graph_mark_ = nullptr;
};

}  // namespace kernmark
