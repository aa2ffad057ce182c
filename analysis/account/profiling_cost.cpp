#include "analysis/account/profiling_cost.hpp"

#include <algorithm>

namespace kernmark {
namespace {

// What a launch costs more under a profiler. These were fitted to tests/bench/true_step.py, and the
// recorder's also to the scoreboard.
struct Factors {
  // Of the duration that the profiler records for the call, which follows the host's speed.
  double of_call;
  // Of kernmark's own time. Its code also pushes the program's out of the processor's caches.
  double of_own_time;
};
constexpr Factors kRecorder{0.5, 2.25};
// A loop that does little but launch has little in the caches.
constexpr Factors kRecorderInTightLoop{0.4, 1};
constexpr Factors kNsys{1.3, 1.7};
// CUPTI leaves this part of a call's duration on the launches of a pause.
constexpr double kLeftInPause = 0.3;
// Where kernmark's own time was not recorded, it is taken from a call's duration too.
constexpr double kOwnTimeOfCall = 0.3;
constexpr double kOwnTimeWithOpCallbacks = 0.79;
constexpr double kShareOfGraphLaunch = 0.95;
constexpr double kNsPerGraphNode = 200;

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
    return {Basis::timed_steps, std::max(0.0, (wall - count * *timed) / calls + kLeftInPause * call_ns)};

  double own_ns = 0;
  for (auto times = table.own_times.read(); const OwnTime* own = times.get(); times.advance())
    own_ns += tables.is_in_mean(steps.rows()[steps.index_at(own->time)]) ? static_cast<double>(own->ns) : 0;
  const TraceMaker maker = table.process.trace_maker;
  if (table.own_times.size() == 0 && table.has_eager_ops)
    own_ns =
        calls * call_ns * (maker == TraceMaker::older_recorder ? kOwnTimeWithOpCallbacks : kOwnTimeOfCall);
  const Factors& factors = maker == TraceMaker::nsys    ? kNsys
                           : wall < 2 * calls * call_ns ? kRecorderInTightLoop
                                                        : kRecorder;
  return {Basis::launch_calls, factors.of_call * call_ns + factors.of_own_time * own_ns / calls,
          kShareOfGraphLaunch, kNsPerGraphNode};
}

void ProfilerGaps::advance_host(std::uint32_t call_number) {
  // A launch on another stream may have overtaken this one.
  const auto calls = static_cast<std::int32_t>(call_number - last_call_.value_or(call_number - 1));
  if (calls <= 0) return;
  last_call_ = call_number;
  lead_ns_ =
      std::min(lead_ns_ + calls * cost_.ns_per_call, std::max(lead_ns_, kMostCallsAhead * cost_.ns_per_call));
}

Time ProfilerGaps::added_before(const Launch& launch, Time idle_since) {
  if (!launch.has_call || cost_.basis == ProfilingCost::Basis::unknown) return 0;
  const bool is_timed = cost_.basis == ProfilingCost::Basis::timed_steps;
  for (; waits_.get() && waits_.get()->end <= launch.call_start; waits_.advance()) {
    // The host would have come earlier, but not have gone on before the GPU was done. Timed steps show only
    // what was left of its lead after that.
    if (waits_.get()->kind != HostWait::Kind::for_data_loader && !is_timed)
      lead_ns_ = std::clamp(static_cast<double>(waits_.get()->end - idle_since), 0.0, lead_ns_);
  }
  advance_host(launch.call_number);
  if (launch.starts_call && launch.is_in_graph()) lead_ns_ += cost_.share_of_graph_launch * launch.call_ns;
  const Time gap = launch.start - idle_since;
  const bool waits_for_host = launch.call_start + launch.call_ns > idle_since;
  const Time on_host =
      waits_for_host ? std::clamp(gap - kShortestGapNs, Time{0}, static_cast<Time>(lead_ns_)) : 0;
  lead_ns_ -= static_cast<double>(on_host);
  if (launch.graph_node == 0) return on_host;
  // Nodes that run side by side leave no gap of their own.
  for_nodes_ns_ = (launch.starts_call ? 0 : for_nodes_ns_) + cost_.ns_per_graph_node;
  const Time on_gpu = std::clamp(gap - on_host, Time{0}, static_cast<Time>(for_nodes_ns_));
  for_nodes_ns_ -= static_cast<double>(on_gpu);
  return on_host + on_gpu;
}

}  // namespace kernmark
