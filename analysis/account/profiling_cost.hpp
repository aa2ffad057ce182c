// What profiling has added to a process's steps. docs/guides/explain.md gives the method.
#pragma once

#include "analysis/steps/view.hpp"

namespace kernmark {

struct ProfilingCost {
  enum class Basis : std::uint8_t { unknown, launch_calls, timed_steps };

  static ProfilingCost of(const Tables& tables);

  Basis basis = Basis::unknown;
  double ns_per_call = 0;  // on the host
  // CUPTI prepares each node as a graph is launched, which is nearly all of that call. On the GPU, it then
  // takes the times of each.
  double share_of_graph_launch = 0;
  double ns_per_graph_node = 0;
};
inline constexpr std::array kCostBasisNames{"unknown", "launch_calls", "timed_steps"};

// Finds the part of each of a device's gaps that a host faster by that cost would close. Such a host gains a
// lead, which closes the GPU's later gaps, and loses it whenever it waits for the GPU.
class ProfilerGaps {
 public:
  ProfilerGaps(const LaunchTable& table, const ProfilingCost& cost)
      : cost_(cost), waits_(table.waits.read()) {}

  // Takes the launches in order of their start. Gives the part of the gap before this one that is
  // profiling's.
  Time added_before(const Launch& launch, Time idle_since);

 private:
  void advance_host(std::uint32_t call_number);

  const ProfilingCost cost_;
  SortedRecords<HostWait>::Cursor waits_;
  double lead_ns_ = 0;
  double for_nodes_ns_ = 0;  // of the replay at hand, that no gap has had room for yet
  std::optional<std::uint32_t> last_call_;
};

}  // namespace kernmark
