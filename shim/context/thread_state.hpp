#pragma once

#include <deque>

#include "core/match/hinted_run.hpp"
#include "shim/context/graphs.hpp"
#include "shim/sampler/sampler.hpp"
#include "shim/sources/caller_labels.hpp"
#include "shim/sources/frame_stack.hpp"
#include "shim/sources/framework_labels.hpp"
#include "shim/sources/kernel_cache.hpp"
#include "shim/sources/work_runs.hpp"

namespace kernmark {

// Joins what the sources say into one thread's context. The hooks call it before and after each launch.
//
// In order of precedence, a label comes from the hint in force or the matcher, placed in what the framework
// is running; from the framework's op; or from the call stack. The API's frames lie around it.
class ThreadState {
 public:
  explicit ThreadState(Session& session)
      : session_(session), levels_(session.granularity()), sink_(session.sink().for_new_thread()) {}
  ~ThreadState() {
    if (sampled_) sampled_->has_ended = true;
  }

  // Of whatever the thread does now. Only this thread may ask.
  Context context() const;
  std::uint64_t site_run() const { return ranges_.open_label().buffer ? sink_->site_run() : 0; }

  // Of memory that the thread asks for now.
  AllocationSite allocation_site(const MemoryRequest& request);

  // False if the kernel has no name at this layer; nothing is opened then.
  bool begin_kernel(const void* handle, const NameQuery& query);
  void begin_graph(const void* executable);
  void end_launch(Outcome outcome);

  // The same for a kernel that is simply its program's next, and is not being captured. Most are, and this
  // takes a third of the time. False, with nothing done, for any other.
  bool begin_plain_kernel(const void* handle) {
    const KnownKernel* known = hint_ || looks_at_kernels_ || is_exiting_ || !frames_.is_shown() ||
                                       has_framework() || work_.is_active()
                                   ? nullptr
                                   : kernels_.find_cached(handle);
    const RoutePosition* position = known ? matcher_.plain_successor(known->facts) : nullptr;
    if (!position || !ranges_.extend(shown_part(position->label()), position->site->phase,
                                     {position->site->id, position->site->source}))
      return false;
    matcher_.step_to(*position);
    plain_position_ = position;
    match_.certainty = Certainty::exact;
    library_ranges_are_open_ = false;
    return true;
  }
  void end_plain_kernel() { ranges_.shrink_to(shown_part(plain_position_->kept)); }

  // Opens the ranges of the library call that is due, if one is, ahead of its launches.
  void expect_library_launches();
  // Opens the ranges of the framework's op or of the callers, ahead of a copy or a memset.
  void expect_transfer(bool is_from_host);
  void end_transfer() { stack_ = {}; }
  // Tells the report at which line the program waits for the GPU, if no op does.
  void expect_wait();
  // A copy, a memset or a wait has returned. Ends that the framework has foreseen come now.
  void after_call();
  void show_op() { expect_transfer(false); }

  // Whether hints have opened the very ranges that any kernel launched now would get.
  bool is_settled() {
    return hint_ && !awaits_sampling_ && role_ != Role::helper && !hint_->infers_sites() &&
           !looks_at_kernels_ && !is_exiting_ && !work_.is_active() && frames_.is_shown() &&
           ranges_.open_label() == shown_part(in_hint(hint_->standing()));
  }

  // Null if the granularity leaves out buffers, to which work belongs, and during a pause.
  WorkRuns* work() { return levels_.has(Level::buffer) && !skips_costly_labels() ? &work_ : nullptr; }
  void note_planning(bool is_planning) {
    if (sampled_) sampled_->is_planning = is_planning;
  }
  void end_library_call() { work_.end_call(); }

  // For the kernel in flight.
  NodeLabel node_label();
  NodeLabel transfer_label();
  NodeLabel label_out_of_order(const void* handle, const NameQuery& query);

  // A null program is one that no map has; its launches are left to inference.
  void begin_program(const HintTarget* program);
  void end_program();
  void begin_site(std::size_t index);
  void end_site();
  void push_scope(std::string_view name, const Work& work, std::uint64_t run = 0);
  void enter_frame(const Frame* frame) {
    follow_unreported_parent();
    frames_.enter(frame);
  }
  void restore_path(const Frame* path) { frames_.restore(path); }
  void leave_frame();
  const Frame* path() const { return frames_.path(); }

  // The framework's op, and its call of a model or its phase, have ended.
  void end_op();
  void end_call();
  const ParentThread* as_parent() { return frames_.as_parent(); }
  void work_for(const ParentThread* parent) {
    if (!is_exiting_) frames_.work_for(parent);
  }

  // From now on no range outlives its launch, since nothing may come later to close it.
  void begin_exit();
  void reset_in_child();

 private:
  struct Hint {
    HintedRun* run;
    Running running;  // when it began
  };

  // See HelperThreads.
  enum class Role : std::uint8_t { undecided, helper, ordinary };

  Running ask(const Occasion& occasion);
  void follow_unreported_parent();
  void begin_any_launch();
  void follow_compiler();
  Label shown_part(const Label& label) const { return frames_.levels_for_maps().filter(label); }
  // Opens what the hint in force says of all that happens now, or closes everything.
  void show_hint(Transition transition);
  // Like RangeStack::open. It tells the report when a site's range is opened for a second time in one run.
  bool open(const Label& label, Transition transition, std::uint64_t count, const SiteTag& site);
  // Places the match in what the framework is running, and opens its ranges.
  bool open_match(Match& match, Transition transition, const Running& running);
  bool open_in_framework(Match& match, Transition transition, const Running& running);
  Label in_hint(const Label& label) {
    const Label& around = hints_.back().running.label;
    return around.empty() ? label : framework_.place(hints_.back().running, label);
  }
  // Empty if anything else places the launch. A buffer alone, as a plain Triton kernel has, does not.
  KnownStack stack_unless_placed(const Label& label, const Running& running, const Text* kernel);
  void open_in_callers(Match& match, Transition transition);
  // The open ranges, without those of callers.
  Label placed_label() const;
  // The part of the label whose ranges may stay open after the op.
  static Label lasting_part(const Running& running);
  void shrink_to(const Label& label);
  const ReplayFacts& facts_of(const void* executable);
  void note_op_in(NodeLabel& node);
  std::uint64_t invocation_of(const Match& match);

  Session& session_;
  const Granularity levels_;
  const bool looks_at_kernels_ = levels_.has(Level::kernel) || session_.log_level() != LogLevel::quiet;
  const std::unique_ptr<ThreadSink> sink_;
  Matcher matcher_;
  KernelCache kernels_{session_, matcher_};
  InvocationNumbers invocations_;
  RangeStack<RangeOutput> ranges_{RangeOutput(*sink_)};
  FrameStack frames_{session_, *sink_, ranges_};
  ReplayCache replays_;
  Role role_ = Role::undecided;
  bool awaits_sampling_ = session_.samples_host();  // which begins at its first launch
  std::shared_ptr<SampledThread> sampled_;
  bool is_exiting_ = false;
  bool library_ranges_are_open_ = false;

  // Programs may run inside each other. The runs are kept, so that beginning one allocates nothing.
  std::deque<HintedRun> runs_;
  std::vector<Hint> hints_;
  HintedRun* hint_ = nullptr;  // the innermost

  FrameworkLabels framework_{session_};
  // What the framework was running when it last decided which ranges are open.
  Running shown_;
  bool shows_op_ = false;  // the open ranges are the framework's alone
  bool ends_op_ = false;
  bool ends_call_ = false;
  bool has_unreported_parent_ = false;
  std::uint64_t shown_invocation_ = 0;
  std::uint64_t op_of_last_node_ = 0;

  CallerLabels callers_;
  WorkRuns work_;

  // The launch in flight.
  KnownStack stack_;
  std::uint64_t workload_ = 0;
  std::uint64_t node_table_ = 0;
  const Kernel* kernel_ = nullptr;  // null for a graph
  const CapturedUpdates* replayed_updates_ = nullptr;
  Match match_;
  const RoutePosition* plain_position_ = nullptr;
};

}  // namespace kernmark
