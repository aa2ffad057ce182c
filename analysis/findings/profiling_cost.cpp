#include "analysis/findings/profiling_cost.hpp"

#include <algorithm>

namespace kernmark {
namespace {

// What a profiler adds to a launch, as a multiple of the duration that it records for the launch's call. Both
// follow the host's speed. tests/bench/true_step.py checks these.
constexpr double kOfRecorder = 0.75;
constexpr double kOfNsys = 1.0;
// CUPTI leaves this on the launches of a pause.
constexpr double kOfPausedRecorder = 0.2;
// For a trace that does not have kernmark's own time: its labels for eager ops.
constexpr double kOfOpLabels = 1.2;
// Our own code also pushes the program's out of the processor's caches.
constexpr double kTimesOwnTime = 1.3;
// CUPTI prepares each node as a graph is launched, which is nearly all of that call.
constexpr double kShareOfGraphLaunch = 0.8;

// The GPU takes about this long between two kernels that are both queued.
constexpr Time kShortestGapNs = 1000;
// The driver's queue holds so many launches, and then the host has to wait.
constexpr double kMostCallsAhead = 1024;
constexpr double kStallFactor = 3;

// Without the stalls, such as checkpoints.
std::optional<double> mean_timed_step(const LaunchTable& table, double recorded_ns) {
  double sum = 0;
  double count = 0;
  for (const StepMark& step : table.timed_steps) {
    const auto ns = static_cast<double>(step.end - step.start);
    // Those before the first recorded step hold the warm-up.
    if (ns > kStallFactor * recorded_ns || table.step_marks.empty() || step.start < table.step_marks[0].start)
      continue;
    sum += ns;
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace

ProfilingCost ProfilingCost::of(const Tables& tables) {
  const LaunchTable& table = tables.launches;
  const StepTable& steps = tables.steps();
  // Its cost depends on its options, and the trace does not show it.
  if (table.process.trace_maker == TraceMaker::torch_profiler) return {};
  double count = 0;
  double calls = 0;
  double wall = 0;
  for (const StepRow& step : steps.rows()) {
    if (!tables.is_in_mean(step)) continue;
    ++count;
    calls += step.calls;
    wall += static_cast<double>(step.wall());
  }
  if (calls == 0) return {};
  const auto call_ns = static_cast<double>(table.usual_call_ns);
  if (const std::optional<double> timed = mean_timed_step(table, wall / count))
    return {Basis::timed_steps, std::max(0.0, (wall - count * *timed) / calls + kOfPausedRecorder * call_ns)};

  double own_ns = 0;
  for (auto times = table.own_times.read(); const OwnTime* own = times.get(); times.advance())
    own_ns += tables.is_in_mean(steps.rows()[steps.index_at(own->time)]) ? static_cast<double>(own->ns) : 0;
  const double of_labels = table.own_times.size() > 0 ? kTimesOwnTime * own_ns / calls
                           : table.has_eager_ops      ? kOfOpLabels * call_ns
                                                      : 0;
  return {Basis::launch_calls,
          of_labels + call_ns * (table.process.trace_maker == TraceMaker::nsys ? kOfNsys : kOfRecorder)};
}

void UnprofiledReplay::advance_host(std::uint32_t call_number) {
  // A launch on another stream may have overtaken this one.
  const auto calls = static_cast<std::int32_t>(call_number - last_call_.value_or(call_number - 1));
  if (calls <= 0) return;
  last_call_ = call_number;
  lead_ns_ =
      std::min(lead_ns_ + calls * cost_.ns_per_call, std::max(lead_ns_, kMostCallsAhead * cost_.ns_per_call));
}

Time UnprofiledReplay::added_before(const Launch& launch, Time idle_since) {
  if (!launch.has_call || cost_.basis == ProfilingCost::Basis::unknown) return 0;
  const bool is_timed = cost_.basis == ProfilingCost::Basis::timed_steps;
  for (; waits_.get() && waits_.get()->end <= launch.call_start; waits_.advance()) {
    // The host would have come earlier, but not have gone on before the GPU was done. Timed steps show only
    // what was left of its lead after that.
    if (waits_.get()->kind != HostWait::Kind::for_data_loader && !is_timed)
      lead_ns_ = std::clamp(static_cast<double>(waits_.get()->end - idle_since), 0.0, lead_ns_);
  }
  advance_host(launch.call_number);
  if (launch.starts_call && launch.is_in_graph() && !is_timed)
    lead_ns_ += kShareOfGraphLaunch * launch.call_ns;
  const bool waits_for_host = launch.call_start + launch.call_ns > idle_since;
  const Time added = waits_for_host ? std::clamp(launch.start - idle_since - kShortestGapNs, Time{0},
                                                 static_cast<Time>(lead_ns_))
                                    : 0;
  lead_ns_ -= static_cast<double>(added);
  return added;
}

}  // namespace kernmark
