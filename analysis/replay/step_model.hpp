// A few steps of one device, as what each launch and each of the host's calls has waited for.
// docs/internals/replay.md gives the method.
#pragma once

#include "analysis/account/costs.hpp"
#include "analysis/steps/batch.hpp"

namespace kernmark {

// A position among a model's nodes, calls or steps.
using Index = std::uint32_t;
inline constexpr Index kNoIndex = std::numeric_limits<Index>::max();

struct StepModel {
  // A kernel, copy or memset.
  struct Node : Launch {
    Use use = Use::compute;
    Index step = 0;
    Index call = kNoIndex;
    Index after = kNoIndex;  // on its own stream
    // The last to have ended on another stream. Traces hold no events, so it counts as awaited only if
    // this node's call and its own stream would have let it begin earlier.
    Index after_other = kNoIndex;
    bool awaits_other = false;
    // From its call, and from the end of the nodes before it, to its start.
    float latency_ns = 0;
    float gap_ns = 0;
  };

  // The host goes through these one after another, on whichever thread.
  struct Call {
    enum class Kind : std::uint8_t {
      launch,
      sync,
      pageable_copy,
      // A full queue, or a wait that is no CUDA call. The host is then ahead, so nothing is wrong.
      back_pressure,
    };

    Kind kind = Kind::launch;
    Index step = 0;
    // The first that it launches; for a wait, the last that was launched before it.
    Index node = kNoIndex;
    Index awaited = kNoIndex;
    Time start = 0;
    Time end = 0;  // of a launch call: when the GPU could begin
    // The host's time since the call before, and the part of that which has no other cause than launching.
    double host_ns = 0;
    double launching_ns = 0;
    double return_ns = 0;  // from the end of what it awaits to its own
    Where where;

    bool is_wait() const { return kind != Kind::launch; }
    Time end_of_host_time() const { return is_wait() ? start : end; }
    Time start_of_host_time() const { return end_of_host_time() - static_cast<Time>(host_ns); }
  };

  // A part of the host's time before `call`.
  struct Stretch {
    Time start;
    Time end;
    Use cause;
    Where where;
    Index call = kNoIndex;

    double ns() const { return static_cast<double>(end - start); }
  };

  struct Step {
    std::uint64_t number;
    Time gpu_start;
    Time gpu_end;
    // From `gpu_start` to the host's start, where a series begins. It is negative if the host had a lead.
    Time host_offset = 0;
    // The step before it is not in the model.
    bool begins_series = false;
    // The first step of a series only brings the host and the GPU into their steady state.
    bool is_measured = false;
    std::optional<Batch> batch;
  };

  std::vector<Node> nodes;  // in order of their start
  std::vector<Call> calls;
  // When the GPU was idle, with the account's causes.
  std::vector<Stretch> gaps;
  // When the host was not launching: all its time in a data loader, and for other causes what the GPU has
  // waited for.
  std::vector<Stretch> delays;
  std::vector<Step> steps;
  // Less than 1 if a step has too many launches, and only its beginning is here.
  double measured_steps = 0;
  // How much more the host has worked than the steps took. It can, by starting with a lead.
  double host_excess_ns = 0;
  // For one step: as it was recorded, and replayed with the profiler's cost still in it.
  double recorded_ns = 0;
  double replayed_ns = 0;

  bool is_measured(const auto& part) const { return steps[part.step].is_measured; }
};

}  // namespace kernmark
