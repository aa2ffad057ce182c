#pragma once

#include <span>

#include "analysis/attribution/profile.hpp"

namespace kernmark {

// What the NVTX events say about one launch.
struct RangesAtLaunch {
  Context context;
  const HostEvent* program = nullptr;
  // A site's range can be closed and opened again in one run. This is the first of those ranges.
  const HostEvent* buffer = nullptr;
  const HostEvent* innermost_application_range = nullptr;
  const HostEvent* innermost_scope = nullptr;
  std::uint64_t node_table = 0;  // of a graph launch
  std::vector<DeclaredScope> declared_scopes;
};

// Puts the events in the order that RangeSweep needs.
void sort_events(ProcessTrace& process);

// Finds the ranges that are open at each of a series of launches, in order of thread, then time.
class RangeSweep {
 public:
  RangeSweep(const ProcessTrace& process, TextPool& pool)
      : events_(process.events), all_process_ranges_(process.process_ranges), pool_(pool) {}

  // kernmark's ranges enclose the API call, or, under a static runtime, begin or end inside it.
  RangesAtLaunch during(const ApiCall& call);

  // The application's ranges count only if they end before `before`.
  Context at(std::uint32_t thread, Time moment, Time before);

  // Whether more of the application's ranges were open at once than a label can hold.
  bool has_left_out_ranges() const { return has_left_out_ranges_; }

 private:
  void begin(const HostEvent& event, Time moment);
  void apply_mark(const HostEvent& mark);
  void make_room_for(const HostEvent& application_range);
  void advance(std::uint32_t thread, Time moment);
  RangesAtLaunch describe(Time application_ranges_end_before) const;

  std::span<const HostEvent> events_;  // those that have not begun
  std::span<const HostEvent> all_process_ranges_;
  std::span<const HostEvent> process_ranges_ = all_process_ranges_;  // those that have not begun
  TextPool& pool_;
  std::uint32_t thread_ = 0;
  struct OpenRange {
    const HostEvent* event;
    Work work;
    const HostEvent* first_part = event;
    std::uint64_t run = 0;  // if a scope's caller has numbered it
  };
  std::vector<OpenRange> open_;
  std::unordered_map<const Text*, const HostEvent*> last_site_runs_;  // by buffer
  const HostEvent* site_run_before_ = nullptr;                        // of the buffer that was opened last
  bool has_left_out_ranges_ = false;
  const HostEvent* previous_range_ = nullptr;
  const HostEvent* last_graph_mark_ = nullptr;
};

}  // namespace kernmark
