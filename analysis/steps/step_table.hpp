#pragma once

#include "analysis/steps/kinds.hpp"

namespace kernmark {

enum class StepRole : std::uint8_t {
  warm_up,
  steady,
  stall,     // a rare step that takes several times the usual
  cut,       // a pause of the recorder has taken a part of it, so it has no wall time of its own
  ending,    // no step, but what the program did after its last one
  start_up,  // no step, but what a serving engine did before its first one
};
inline constexpr std::array kStepRoleNames{"warm_up", "steady", "stall", "cut", "ending", "start_up"};

// One step of a process. On the GPU, it lasts from the end of the step before until the end of its own last
// launch. So steps leave no gaps, and a wait counts towards the step that it has delayed.
struct StepRow {
  std::uint64_t number = 0;
  Time host_start = 0;
  Time gpu_start = 0;
  Time gpu_end = 0;
  Time gpu_ns = 0;                  // the sum of its launches' durations
  float ns_in_kernels_of_next = 0;  // the part of that in kernels that the next step runs too
  std::uint32_t launches = 0;
  std::uint32_t calls = 0;  // a graph's launch is one
  std::uint16_t kind = 0;
  StepRole role = StepRole::steady;
  bool is_in_main_loop = true;
  // It runs a kernel that no earlier step has run; one that a compiler has generated; one that the next step
  // runs too.
  bool has_new_kernel = false;
  bool has_new_compiled_kernel = false;
  bool has_lasting_new_kernel = false;

  Time wall() const { return gpu_end - gpu_start; }
};

// The steps of one process, in order of time. Every command takes steps from here alone.
class StepTable {
 public:
  explicit StepTable(const LaunchTable& table);

  StepSource source() const { return source_; }
  // With no source, there is one row for the whole run.
  const std::vector<StepRow>& rows() const { return rows_; }
  const std::vector<StepKind>& kinds() const { return kinds_; }

  // Of the step in which the host was at that moment.
  std::size_t index_at(Time on_host) const;
  // Nothing unless it is an engine's step.
  std::optional<Batch> batch_of(const StepRow& step) const;
  const StepRow& row_of(const Launch& launch) const { return rows_[index_at(launch.call_start)]; }

 private:
  void measure(const LaunchTable& table);

  const LaunchTable& table_;
  StepSource source_ = StepSource::none;
  std::vector<StepRow> rows_;
  std::vector<StepKind> kinds_;
  mutable std::size_t last_index_ = 0;
};

}  // namespace kernmark
