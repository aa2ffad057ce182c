#pragma once

#include <deque>

#include "analysis/account/account.hpp"
#include "analysis/counters/clocks.hpp"
#include "analysis/findings/serving.hpp"
#include "analysis/replay/timeline.hpp"
#include "analysis/rules/rules.hpp"

namespace kernmark {

// All that is known of one kind of step, over the processes and devices that run it.
struct KindOfStep {
  StepKind kind;
  std::string program;  // its main one; may be empty
  std::string name;     // which tells it from the other kinds; may be empty
  // Kinds with the same number take turns in the same processes.
  std::size_t job = 0;
  // Of the run's chosen steps. A process counts by its share of the GPU time.
  double share = 0;

  // Of the process that has the most.
  std::uint64_t count = 0;
  std::vector<std::pair<std::uint64_t, Time>> in_mean;  // each step's number and wall time
  std::vector<Stall> stalls;
  bool is_in_main_loop = true;
  std::uint64_t episodes = 0;  // how often it follows another kind

  Account account;
  Peaks peaks;              // of the first device
  ProfilingCost profiling;  // of the first process
  Clocks clocks;
  struct {
    bool has_samples = false;  // in the chosen steps of any kind
    bool is_gpu_shared = false;
  } counters;
  // These have only their times.
  std::vector<std::pair<std::string, Account>> devices;
  LateRanks ranks;
  DeviceFindings findings;
  // Of the first device.
  struct Replay {
    double steps = 0;
    double recorded_ns = 0;
    double replayed_ns = 0;
  } replay;
  Timeline timeline;

  double wall_ns() const { return account.per_step(account.wall()); }
  double unprofiled_ns() const { return account.per_step(account.unprofiled()); }
};

// Gathers what `kernmark explain` shows.
class Explanation : public View {
 public:
  enum class Extent : std::uint8_t { accounts, findings, findings_and_timelines };
  explicit Explanation(Extent extent = Extent::findings, const Peaks& given = {})
      : extent_(extent), given_peaks_(given) {}

  void add(const Tables& tables) override;
  Needs needs() const override { return {.counters = extent_ != Extent::accounts}; }
  // Throws TraceError if no step was chosen.
  void finish() override;

  // The one with the greatest share first.
  const std::vector<const KindOfStep*>& kinds() const { return sorted_; }
  // Of all kinds, the longest first.
  std::vector<Stall> stalls() const;
  // For each kind in the last process's table of steps, where it has gone. Null if it has no chosen step.
  const std::vector<KindOfStep*>& kinds_of_last_process() const { return of_last_process_; }

  struct Run {
    // Of the process that has the main kind.
    StepSource source = StepSource::none;
    std::size_t left_out = 0;  // steps before the chosen ones
    Time left_out_ns = 0;
    // It has begun a forward pass for training, and never a backward pass.
    bool ends_in_first_forward = false;
    std::optional<int> exit_status;
    StepEnder step_ender = StepEnder::unknown;

    // A job that Ctrl-C or its scheduler has stopped has not failed.
    bool has_failed() const;
  };
  const Run& run() const { return run_; }
  // Of the engine that has run the most steps.
  const std::optional<Serving>& serving() const { return serving_; }
  // Of the device that has run out, or is the fullest. Null if the run has no memory profile.
  const GpuMemory* memory() const { return memory_ ? &*memory_ : nullptr; }
  // Of the GPU time after the warm-up, the share in steps that repeat.
  double covered_share() const { return covered_ns_ / std::max(after_warm_up_ns_, 1.0); }

  // Why the run supports no conclusion about its step, or the empty string.
  std::string doubt() const;
  // Only those that the run supports.
  Findings findings_in(const KindOfStep& kind) const;

 private:
  struct OwnKind;
  KindOfStep& shared_kind_for(const OwnKind& own, const StepKind& kind, std::size_t job);
  void apply_rules(KindOfStep& kind, Evidence evidence, const GpuMemory* memory) const;
  void add_collectives(const Tables& tables, const Accounts& accounts);
  void name_kinds();

  Extent extent_;
  Peaks given_peaks_;
  std::deque<KindOfStep> kinds_;
  std::vector<const KindOfStep*> sorted_;
  std::vector<KindOfStep*> of_last_process_;
  std::vector<Run> runs_;  // by job
  Run run_;
  std::optional<Serving> serving_;
  std::optional<GpuMemory> memory_;
  double chosen_gpu_ns_ = 0;
  double after_warm_up_ns_ = 0;
  double covered_ns_ = 0;
};

}  // namespace kernmark
