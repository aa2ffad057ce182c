#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "analysis/account/host_timeline.hpp"
#include "analysis/steps/step_table.hpp"

namespace kernmark {

// A gap this short is the time between two launch calls.
inline constexpr Time kShortGapNs = 500'000;
// Two samples. Between two ops of a model, Python seldom takes as long.
inline constexpr Time kShortestHostCodeNs = 2 * kSampleIntervalNs;

Use cause_in_long_gap(HostState state);

// Says why one device was idle, for each gap in order of time.
//
// A host that has waited for the GPU has lost its lead, and the GPU pays for that in the gaps that follow. So
// those count as the wait's, up to as long as the wait lasted. In a step that is host-bound in any case, the
// GPU is done before the host asks, and the wait costs nothing.
class IdleCauses {
 public:
  struct Part {
    Time start;
    Time end;
    Use cause;
    Where where;
    Builder builder = Builder::unknown;
    const HostTimeline::Piece* host = nullptr;  // what it was doing meanwhile, if that is known
  };

  explicit IdleCauses(const LaunchTable& table) : waits_(table.waits.read()), host_(table) {}

  // The gap ends as `next` starts, which belongs to `step`. Waits that ended before `forgotten` no longer
  // count. The result is good until the next call.
  const std::vector<Part>& explain(Time start, const Launch& next, const StepRow& step, Time forgotten);
  // It is told of every launch, after the gap before it.
  void note(const Launch& launch);

 private:
  std::optional<Builder> builder_before(const Launch& next, const StepRow& step) const;
  void split_by_host(Time start, Time called, const Launch& next);
  Part with_host(Part part, const HostTimeline::Piece& host, Time gap, const Launch& next) const;
  void take_waits_until(Time moment, Time forgotten);
  void explain_late_call(Time start, Time end, const Launch& next, const StepRow& step);

  SortedRecords<HostWait>::Cursor waits_;
  HostTimeline host_;
  std::vector<HostWait> in_loader_;
  // Each one's start moves on as gaps are charged to it.
  std::deque<HostWait> for_gpu_;
  std::vector<Part> parts_;
  std::vector<Part> whole_parts_;
  Where last_place_;
  std::uint32_t last_thread_ = 0;
  std::uint32_t last_invocation_ = kNoInvocation;
  boost::unordered_flat_map<const OperationName*, bool> is_cudnns_;
  boost::unordered_flat_set<const Frame*> ops_of_cudnn_;
};

}  // namespace kernmark
