#pragma once

#include "analysis/attribution/call_durations.hpp"
#include "analysis/attribution/host_waits.hpp"
#include "analysis/attribution/invocation_finder.hpp"
#include "analysis/attribution/late_matcher.hpp"
#include "analysis/attribution/loop_trips.hpp"
#include "analysis/attribution/replays.hpp"
#include "analysis/attribution/scope_runs.hpp"
#include "analysis/attribution/site_runs.hpp"
#include "analysis/attribution/stack_labels.hpp"
#include "analysis/attribution/thread_sweeps.hpp"
#include "analysis/attribution/warm_up.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {

// When the matcher runs over a trace's launches.
enum class Matching : bool { always, unless_buffers_were_recorded };

struct AttributionProblems {
  std::uint64_t replays_with_other_nodes = 0;  // their node tables did not fit the recorded kernels
  std::uint64_t misfit_kernels = 0;            // in replays whose tables fit otherwise
  bool has_left_out_ranges = false;
  // The first launch that had not finished on each device and stream. The later ones wait for it.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Launch> unfinished;
};

// Fills one process's table of launches. It reads the trace window by window, and asks the ranges, the node
// tables, the maps and the call stacks, in that order, where each operation came from. What it knows of each
// thread carries over from one window to the next, and from one period to the next if no launch was missed
// between them.
class Attributor {
 public:
  Attributor(Process process, WarmUpRule warm_up, ReadContext& context, SymbolFiles& symbols,
             RangeNames& range_names)
      : context_(context),
        table_(std::move(process)),
        warm_up_(std::move(warm_up)),
        sweeps_(context.pool, range_names),
        stacks_(symbols, context.pool) {}

  // Takes the process's periods in order. The maps must outlive the table.
  void add(const ProcessTrace& process, const Trace& trace, ReportMaps& maps, Matching matching,
           AttributionProblems& problems);
  // Null if the warm-up never ended.
  const LaunchTable* finish();

  const Process& process() const { return table_.process; }
  const WarmUp& warm_up() const { return warm_up_; }

 private:
  struct Thread {
    SiteRuns site_runs;
    LoopTrips trips;
    InvocationFinder::LastRange program;
  };
  // An API call, while its operations are labelled.
  struct Call {
    ApiCall api;
    RangesAtLaunch ranges;
    Thread& thread;
    bool is_replay;
  };
  struct Labelled {
    const Frame* frame;
    const SiteDetails* site;
    bool has_workload = false;
  };

  void begin_period(const ProcessTrace& process, const Trace& trace, ReportMaps& maps, Matching matching);
  void add_host_activity(const ProcessTrace& process);
  void add_step_marks(const Window& window);
  void add_submission(const Submission& submission, std::span<Operation> operations, ReplayLabels& replays,
                      HostWaits& waits, AttributionProblems& problems);
  Label label(Launch& launch, const Call& call, ReplayLabels& replays);
  Labelled look_up(const Context& context);
  const Text* main_phase(const Text* phase) const { return phase == recompute_ ? backward_ : phase; }
  void note_in_invocation(const Launch& launch, const Label& label);

  ReadContext& context_;
  LaunchTable table_;
  WarmUp warm_up_;
  ThreadSweeps sweeps_;
  StackLabels stacks_;
  LateMatcher matcher_{context_.pool};
  InvocationFinder invocations_{table_.invocations};
  ScopeRunFinder scope_runs_{table_.scope_runs};
  std::map<std::uint32_t, Thread> threads_;
  std::uint64_t site_runs_so_far_ = 0;
  std::uint32_t calls_so_far_ = 0;
  CallDurations call_durations_;
  Time last_call_end_ = std::numeric_limits<Time>::min();
  std::vector<StepMark> steps_of_programs_;  // whose maps say that each invocation is one
  std::unordered_map<SiteId, OpSiteTexts> op_sites_;
  const Text* backward_ = context_.pool.intern(phases::kBackward);
  const Text* recompute_ = context_.pool.intern(phases::kRecompute);
  const Text* communication_ = context_.pool.intern(phases::kCommunication);

  // Of the period at hand.
  std::optional<Period> period_;
  std::span<const Context> contexts_;
  ReportMaps* maps_ = nullptr;
  bool matches_ = false;
  // nsys records some steps more than --steps has asked for.
  std::optional<std::uint64_t> end_of_steps_;
  Time chosen_until_ = kNever;
  boost::unordered_flat_map<Context, Labelled> labelled_;
};

}  // namespace kernmark
