#include "shim/session/thread_state.hpp"

#include "core/base/messages.hpp"

namespace kernmark {

bool ThreadState::begin_kernel(const void* handle, const NameQuery& query) {
  // A new map matters only to a launch that fits no program in progress.
  if (!hint_ && (!matcher_.in_program() || match_.certainty == Certainty::unknown))
    session_.look_for_maps(false);
  const KnownKernel* known = kernels_.find(handle, query);
  if (!known) return false;

  kernel_ = known->kernel;
  match_ = hint_ ? hint_->launch(kernel_->aliases) : matcher_.launch(known->facts);
  if (session_.log_level() == LogLevel::debug) say(explain(*kernel_, known->facts, match_, hint_ != nullptr));
  const std::uint64_t invocation = invocation_of(match_);

  const bool was_expected = std::exchange(library_ranges_are_open_, false) && known->facts.names.empty();
  const Step step = was_expected || (hint_ && hint_->site()) ? Step::same_site : match_.step;
  const bool only_closed =
      open(match_.label, step, match_.label.phase, invocation, match_.site, match_.site_id);
  if (levels_.has(Level::kernel) && kernel_->readable_name) {
    ranges_.open_kernel(kernel_->readable_name, match_.label.phase);
  } else if (only_closed) {
    emit_mark(Mark::launch, 0);
  }
  return true;
}

inline bool ThreadState::open(const Label& label, Step step, const Text* phase, std::uint64_t count,
                              const Site* site, SiteId id) {
  if (!frames_.is_shown()) frames_.show();
  const Label shown = shown_part(label);
  // A user's scope, another program or a graph launch has closed the range in the meantime.
  const bool goes_on = step == Step::same_site || (step == Step::resumed_invocation && hint_);
  const bool reopens = goes_on && shown.buffer && (shown != ranges_.open_label() || step != Step::same_site);
  const bool only_closed = ranges_.open(shown, step, phase, count, {id, site ? site->source : nullptr});
  if (reopens) emit_mark(Mark::run, 0);
  return only_closed;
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
  const Match due = matcher_.foresee_unnamed();
  if (due.certainty == Certainty::unknown) return;
  open(due.label, library_ranges_are_open_ ? Step::same_site : due.step, due.label.phase, invocation_of(due),
       due.site, due.site_id);
  library_ranges_are_open_ = true;
}

void ThreadState::begin_graph(const void* executable) {
  const ReplayFacts& facts = replays_.facts_of(executable, session_);
  const std::uint64_t replay = facts.replays->fetch_add(1, std::memory_order_relaxed) + 1;
  // A program that replays a part of itself stays one invocation.
  const bool is_own_part = hint_ && hint_->base() == facts.label;
  // The graph has run some of the sites, so order no longer tells which is next.
  if (hint_ && !hint_->site()) hint_->end_site();
  kernel_ = nullptr;
  match_ = {.kept = is_own_part ? facts.label : Label{}};
  frames_.show();
  ranges_.open(shown_part(facts.label), is_own_part ? Step::new_site : Step::new_invocation,
               facts.label.phase, is_own_part ? hint_->invocation() : replay);
  emit_mark(Mark::graph, facts.table_id);
}

void ThreadState::end_launch(Outcome outcome) {
  ranges_.close_down_to(is_exiting_ ? Label{} : match_.kept);
  if (hint_ && !kernel_) show_hint(Step::same_site);
  if (outcome == Outcome::failed || session_.log_level() == LogLevel::quiet) return;
  if (kernel_) {
    session_.statistics().count_kernel(*kernel_, match_.certainty, outcome);
  } else {
    session_.statistics().count_graph();
  }
}

NodeLabel ThreadState::node_for(const Kernel& kernel, const Label& label, const Site* site, SiteId id) const {
  if (!kernel.driver_name) return {.kind = NodeKind::unknown};
  return {.kind = NodeKind::kernel,
          .kernel = kernel.driver_name,
          .label = label,
          .source = site ? site->source : nullptr,
          .work = site ? site->work : Work{},
          .site = id};
}

NodeLabel ThreadState::node_label() const {
  NodeLabel node = node_for(*kernel_, match_.label, match_.site, match_.site_id);
  node.continues_site = match_.step == Step::same_site;
  frames_.apply_to(node);
  return node;
}

NodeLabel ThreadState::transfer_label() const {
  NodeLabel node{.kind = NodeKind::transfer, .label = ranges_.open_label(), .continues_site = true};
  frames_.apply_to(node);
  return node;
}

NodeLabel ThreadState::label_out_of_order(const void* handle, const NameQuery& query) {
  const KnownKernel* known = kernels_.find(handle, query);
  if (!known) return {.kind = NodeKind::unknown};
  const SiteConsensus& sites = known->facts.anywhere;
  return node_for(*known->kernel, sites.label, sites.site, sites.id);
}

void ThreadState::show_hint(Step step) {
  if (!hint_ || is_exiting_) return ranges_.close_all();
  const Label label = hint_->standing();
  const Site* site = hint_->site();
  open(label, step, label.phase, hint_->invocation(), site, site ? site->id : 0);
}

void ThreadState::begin_program(const HintTarget* program) {
  if (runs_.size() == hints_.size()) runs_.emplace_back();
  hint_ = hints_.emplace_back(program ? &runs_[hints_.size()] : nullptr);
  if (program)
    hint_->begin(*program->route, program->invocations->fetch_add(1, std::memory_order_relaxed) + 1);
  show_hint(Step::new_invocation);
}

void ThreadState::end_program() {
  if (hints_.empty()) return;
  hints_.pop_back();
  hint_ = hints_.empty() ? nullptr : hints_.back();
  show_hint(Step::resumed_invocation);
}

void ThreadState::begin_site(std::size_t index) {
  if (!hint_) return;
  hint_->begin_site(index);
  show_hint(Step::new_site);
}

void ThreadState::end_site() {
  if (!hint_) return;
  hint_->end_site();
  // The scopes stay open for the next site.
  Label kept = ranges_.open_label();
  kept.buffer = nullptr;
  ranges_.close_down_to(kept);
}

void ThreadState::push_scope(std::string_view name, const Work& work, std::uint64_t run) {
  frames_.push_scope(name, work, run);
  if (hint_ && frames_.is_shown()) show_hint(Step::same_site);
}

void ThreadState::leave_frame() {
  if (frames_.leave() && hint_) show_hint(Step::same_site);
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
  hints_.clear();
  hint_ = nullptr;
}

}  // namespace kernmark
