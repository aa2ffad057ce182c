#include "shim/context/thread_state.hpp"

#include "core/base/messages.hpp"
#include "shim/sources/helper_threads.hpp"

namespace kernmark {
namespace {

SiteTag tag_of(const Site* site, SiteId id) { return {id, site ? site->source : nullptr}; }

}  // namespace

Context ThreadState::context() const {
  Label label = ranges_.open_label();
  // A report gets more from the stack itself: inlined functions, and the line.
  if (label.scope && label.scope->kind == FrameKind::caller) label.scope = nullptr;
  return {.label = label,
          .site = ranges_.open_site(),
          .workload = workload_,
          .stack = stack_.id,
          .node_table = node_table_,
          .origin = shows_op_ && !hint_ ? Origin::eager_op : Origin::launch};
}

void ThreadState::follow_compiler() {
  const HintTarget* program = helper_threads.program();
  if (program && role_ == Role::undecided) {
    begin_program(program);
    begin_site(0);
  }
  if (!program && role_ == Role::helper) end_program();
  role_ = program ? Role::helper : Role::ordinary;
}

inline void ThreadState::begin_any_launch() {
  if (role_ != Role::ordinary) follow_compiler();
  if (std::exchange(awaits_sampling_, false) && !is_exiting_) sampled_ = sample_this_thread(session_);
}

bool ThreadState::begin_kernel(const void* handle, const NameQuery& query) {
  begin_any_launch();
  // A new map matters only to a launch that fits no program in progress.
  if (!hint_ && (!matcher_.in_program() || match_.certainty == Certainty::unknown))
    session_.look_for_maps(false);
  const KnownKernel* known = kernels_.find(handle, query);
  if (!known) return false;

  kernel_ = known->kernel;
  match_ = hint_ ? hint_->launch(kernel_->aliases) : matcher_.launch(known->facts);
  if (session_.log_level() == LogLevel::debug) say(explain(*kernel_, known->facts, match_, hint_ != nullptr));

  const bool was_expected = std::exchange(library_ranges_are_open_, false) && known->facts.names.empty();
  const Transition transition =
      was_expected || (hint_ && hint_->site()) ? Transition::same_site : match_.transition;
  const Running running = hint_ || !has_framework() ? Running{} : ask({Occasion::Kind::launch, kernel_});
  stack_ = stack_unless_placed(match_.label, running, kernel_->driver_name);
  if (stack_.id != 0) open_in_callers(match_, transition);
  const bool only_closed = stack_.id == 0 && open_match(match_, transition, running);
  const bool shows_kernel = levels_.has(Level::kernel) && kernel_->readable_name;
  if (shows_kernel) ranges_.open_kernel(kernel_->readable_name, match_.label.phase);
  workload_ = (running.work || work_.is_active()) && work() ? work_.for_launch(running.work) : 0;
  if (only_closed || shows_op_ || workload_ != 0 || stack_.id != 0)
    sink_->before_call(context(), only_closed && !shows_kernel);
  return true;
}

KnownStack ThreadState::stack_unless_placed(const Label& label, const Running& running, const Text* kernel) {
  if (!wants_callers.load(std::memory_order_relaxed) || skips_costly_labels()) return {};
  const bool is_placed = label.program || label.phase || label.scope || hint_ || frames_.path();
  return is_placed || !running.label.empty() ? KnownStack{} : callers_.find(kernel);
}

// Nothing tells when a function returns, and opening its range for each launch would cost more than the
// launch. So the ranges stay open until a launch has other callers. The report goes by each launch's
// context, and not by them.
void ThreadState::open_in_callers(Match& match, Transition transition) {
  shows_op_ = false;
  match.label.scope = match.label.buffer ? stack_.callers : stack_.with_library_call;
  match.kept = {.scope = match.label.scope};
  open(match.label, transition, 0, tag_of(match.site, match.site_id));
}

Label ThreadState::placed_label() const {
  const Label& label = ranges_.open_label();
  return label.scope && label.scope->kind == FrameKind::caller ? Label{} : label;
}

inline bool ThreadState::open(const Label& label, Transition transition, std::uint64_t count,
                              const SiteTag& site) {
  if (!frames_.is_shown()) frames_.show();
  const Label shown = shown_part(label);
  // A user's scope, another program or a graph launch has closed the range in the meantime.
  const bool goes_on =
      transition == Transition::same_site || (transition == Transition::resumed_invocation && hint_);
  const bool reopens =
      goes_on && shown.buffer && (shown != ranges_.open_label() || transition != Transition::same_site);
  const bool only_closed = ranges_.open(shown, transition, label.phase, count, site);
  if (reopens) sink_->resume_site();
  return only_closed;
}

inline bool ThreadState::open_match(Match& match, Transition transition, const Running& running) {
  shows_op_ = false;
  if (hint_) {
    match.label = in_hint(match.label);
    match.kept = in_hint(match.kept);
  } else if (has_framework()) {
    return open_in_framework(match, transition, running);
  }
  return open(match.label, transition, invocation_of(match), tag_of(match.site, match.site_id));
}

bool ThreadState::open_in_framework(Match& match, Transition transition, const Running& running) {
  if (!frames_.is_shown()) frames_.show();
  const bool keeps_name = FrameworkLabels::keeps_name(running, match.label.program);
  const std::uint64_t invocation = keeps_name ? invocation_of(match) : framework_.invocation(running);
  SiteTag site = tag_of(match.site, match.site_id);
  shows_op_ = match.label.empty() && !running.label.empty();
  if (shows_op_) {
    match.label = running.label;
    // The program's own frame for the op says what its author wanted to see.
    if (frames_.names_op()) match.label.buffer = nullptr;
    match.kept = running.op_run != 0 ? match.label : lasting_part(running);
    site = {framework_.site_of(running), running.shown_source()};
    transition =
        running.op_run != 0 && running.op_run == shown_.op_run ? Transition::same_site : Transition::new_site;
  } else {
    match.label = framework_.place(running, match.label);
    const Label kept = match.kept.empty() ? lasting_part(running) : framework_.place(running, match.kept);
    match.kept = shared_nesting(match.label, kept);
  }
  if (std::exchange(shown_invocation_, invocation) != invocation && !keeps_name)
    transition = Transition::new_invocation;
  shown_ = running;
  return open(match.label, transition, invocation, site);
}

Label ThreadState::lasting_part(const Running& running) {
  return running.is_watched ? Label{running.label.program, running.label.phase, running.label.scope}
                            : Label{};
}

void ThreadState::shrink_to(const Label& label) {
  ranges_.shrink_to(shared_nesting(ranges_.open_label(), shown_part(label)));
}

void ThreadState::end_op() {
  if (shows_op_ && !hint_) shrink_to(lasting_part(shown_));
}

void ThreadState::end_call() {
  if (!hint_ && (shows_op_ || !matcher_.in_program())) ranges_.close_all();
  shows_op_ = false;
}

void ThreadState::follow_unreported_parent() {
  const ParentThread* parent = has_framework() ? FrameworkLabels::unreported_parent() : nullptr;
  if (parent) work_for(parent);
  has_unreported_parent_ = has_unreported_parent_ || parent;
}

Running ThreadState::ask(const Occasion& occasion) {
  follow_unreported_parent();
  const Running running = FrameworkLabels::ask(occasion);
  ends_op_ = running.ends_op;
  ends_call_ = running.ends_call;
  return running;
}

void ThreadState::after_call() {
  if (std::exchange(ends_op_, false)) end_op();
  if (!std::exchange(ends_call_, false)) return;
  end_call();
  if (std::exchange(has_unreported_parent_, false)) work_for(nullptr);
}

inline std::uint64_t ThreadState::invocation_of(const Match& match) {
  if (hint_) return hint_->invocation();
  return invocations_.number_of(
      match, [this](const Text* name, const Text* phase) -> auto& {
        return session_.invocation_counter(name, phase);
      });
}

void ThreadState::expect_library_launches() {
  if (hint_ || is_exiting_) return;
  Match due = matcher_.foresee_unnamed();
  if (due.certainty == Certainty::unknown) return expect_transfer(false);
  open_match(due, library_ranges_are_open_ ? Transition::same_site : due.transition,
             ask({Occasion::Kind::launch}));
  library_ranges_are_open_ = true;
}

void ThreadState::expect_transfer(bool is_from_host) {
  if (hint_ || is_exiting_) return;
  stack_ = {};
  Running running = ask({Occasion::Kind::launch});
  framework_.note_transfer(running, is_from_host);
  // Inside a compiled program, a copy lies in the ranges that are open.
  if (matcher_.in_program() && !shows_op_ && !placed_label().empty()) return;
  Match none;
  if (stack_ = stack_unless_placed({}, running, nullptr); stack_.id != 0) {
    open_in_callers(none, Transition::new_site);
  } else if (running.op_run != 0 || running.is_watched) {
    open_in_framework(none, Transition::new_site, running);
  } else {
    // Nothing would close the ranges.
    return;
  }
  sink_->before_call(context(), false);
}

void ThreadState::expect_wait() {
  if (hint_ || is_exiting_ || !levels_.has(Level::buffer)) return;
  if (const SiteId site = framework_.site_of_wait(ask({Occasion::Kind::wait})))
    sink_->before_call({.site = site, .origin = Origin::wait}, false);
}

const ReplayFacts& ThreadState::facts_of(const void* executable) {
  const ReplayFacts& as_made = replays_.facts_of(executable, nullptr, session_);
  if (!as_made.made_in) return as_made;
  const Scope* module = ask({Occasion::Kind::program}).label.scope;
  return module == as_made.made_in ? as_made : replays_.facts_of(executable, module, session_);
}

void ThreadState::begin_graph(const void* executable) {
  begin_any_launch();
  const ReplayFacts& facts = facts_of(executable);
  const std::uint64_t replay = facts.replays->fetch_add(1, std::memory_order_relaxed) + 1;
  // A program that replays a part of itself stays one invocation.
  const Label base = hint_ ? in_hint(hint_->base()) : Label{};
  const bool is_own_part = base.program == facts.label.program &&
                           (base.phase == facts.label.phase || !base.phase || !facts.label.phase);
  // The graph has run some of the sites, so order no longer tells which is next.
  if (hint_ && !hint_->site()) hint_->end_site();
  kernel_ = nullptr;
  replayed_updates_ = facts.updates;
  stack_ = {};
  shows_op_ = false;
  match_ = {.kept = is_own_part ? facts.label : Label{}};
  frames_.show();
  ranges_.open(shown_part(facts.label), is_own_part ? Transition::new_site : Transition::new_invocation,
               facts.label.phase, is_own_part ? hint_->invocation() : replay);
  node_table_ = facts.table_id;
  sink_->before_call(context(), false);
}

void ThreadState::end_launch(Outcome outcome) {
  ranges_.close_down_to(is_exiting_ ? Label{} : match_.kept);
  if (hint_ && !kernel_) show_hint(Transition::same_site);
  if (outcome != Outcome::ran) sink_->cancel_call();
  stack_ = {};
  workload_ = node_table_ = 0;
  if (ends_op_ || ends_call_) after_call();
  if (!kernel_ && outcome == Outcome::ran) {
    for (const StepCounter::Optimizer optimizer : *replayed_updates_) session_.steps().note_update(optimizer);
  }
  if (outcome == Outcome::failed || session_.log_level() == LogLevel::quiet) return;
  if (kernel_) {
    session_.statistics().count_kernel(*kernel_, match_.certainty, outcome);
  } else {
    session_.statistics().count_graph();
  }
}

void ThreadState::show_hint(Transition transition) {
  if (!hint_ || is_exiting_) return ranges_.close_all();
  const Site* site = hint_->site();
  open(in_hint(hint_->standing()), transition, hint_->invocation(), tag_of(site, site ? site->id : 0));
}

void ThreadState::begin_program(const HintTarget* program) {
  if (runs_.size() == hints_.size()) runs_.emplace_back();
  const Running running = program ? ask({Occasion::Kind::program, program}) : Running{};
  // They come at the program's end.
  ends_op_ = ends_call_ = false;
  hint_ = hints_.emplace_back(Hint{program ? &runs_[hints_.size()] : nullptr, running}).run;
  shows_op_ = false;
  if (!program) return show_hint(Transition::new_invocation);
  const std::uint64_t invocation = framework_.invocation(running, *program);
  hint_->begin(*program->route, invocation);
  // A compiled layer goes on in the ranges of the model's call.
  const bool goes_on = std::exchange(shown_invocation_, invocation) == invocation && running.is_watched &&
                       in_hint(hint_->base()).program == running.label.program;
  show_hint(goes_on ? Transition::new_site : Transition::new_invocation);
}

void ThreadState::end_program() {
  if (hints_.empty()) return;
  work_.end_site();
  const Running running = hints_.back().running;
  hints_.pop_back();
  hint_ = hints_.empty() ? nullptr : hints_.back().run;
  if (hint_ || is_exiting_) return show_hint(Transition::resumed_invocation);
  shrink_to(lasting_part(running));
  ends_call_ = running.ends_call;
  after_call();
}

void ThreadState::begin_site(std::size_t index) {
  if (!hint_) return;
  work_.end_site();
  hint_->begin_site(index);
  show_hint(Transition::new_site);
}

void ThreadState::end_site() {
  if (!hint_) return;
  work_.end_site();
  hint_->end_site();
  // The scopes stay open for the next site.
  Label kept = ranges_.open_label();
  kept.buffer = nullptr;
  ranges_.close_down_to(kept);
}

void ThreadState::push_scope(std::string_view name, const Work& work, std::uint64_t run) {
  follow_unreported_parent();
  frames_.push_scope(name, work, run);
  if (hint_ && frames_.is_shown()) show_hint(Transition::same_site);
}

void ThreadState::leave_frame() {
  if (frames_.leave() && hint_) show_hint(Transition::same_site);
}

void ThreadState::begin_exit() {
  is_exiting_ = true;
  ranges_.close_all();
  frames_.leave_all();
}

void ThreadState::reset_in_child() {
  ranges_.forget();
  frames_.forget();
  matcher_ = {};
  awaits_sampling_ = session_.samples_host();
  sampled_ = nullptr;
  hints_.clear();
  hint_ = nullptr;
  role_ = Role::ordinary;
  shows_op_ = false;
}

}  // namespace kernmark
