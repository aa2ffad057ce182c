#include "analysis/account/idle_causes.hpp"

#include <algorithm>

#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// No compiler is faster than this, and loading a kernel that is compiled already seldom takes as long.
constexpr Time kShortestCompilationNs = 20'000'000;

}  // namespace

Use cause_in_long_gap(HostState state) {
  switch (state) {
    case HostState::blocked:
      return Use::waits_for_blocked_host;
    case HostState::collecting_garbage:
      return Use::waits_for_collector;
    case HostState::compiling:
    case HostState::planning:
      return Use::waits_for_compiler;
    case HostState::allocating:
      return Use::waits_for_allocator;
    case HostState::running:
    case HostState::in_cuda_call:
    case HostState::profiling:
      break;
  }
  return Use::waits_for_host_code;
}

void IdleCauses::take_waits_until(Time moment, Time forgotten) {
  for (; waits_.get() && waits_.get()->end <= moment; waits_.advance()) {
    const HostWait& wait = *waits_.get();
    wait.kind == HostWait::Kind::for_data_loader ? in_loader_.push_back(wait) : for_gpu_.push_back(wait);
  }
  while (!for_gpu_.empty() && for_gpu_.front().end < forgotten) for_gpu_.pop_front();
}

const std::vector<IdleCauses::Part>& IdleCauses::explain(Time start, const Launch& next, const StepRow& step,
                                                         Time forgotten) {
  parts_.clear();
  const Time called = std::clamp(next.call_start, start, next.start);
  const Time gap_start = start;
  const bool is_late = next.has_call && called > start;
  if (is_late) {
    take_waits_until(called, forgotten);
    for (const HostWait& wait : in_loader_) {
      if (wait.end <= start) continue;
      explain_late_call(start, std::max(start, wait.start), next, step);
      parts_.push_back({std::max(start, wait.start), wait.end, Use::waits_for_loader, Where::of(wait)});
      start = wait.end;
    }
    in_loader_.clear();
  }
  if (next.name->is_pageable) {
    // The driver first copies the data to memory of its own.
    if (is_late) explain_late_call(start, called, next, step);
    parts_.push_back({is_late ? called : start, next.start, Use::waits_for_pageable_copy, Where::of(next)});
  } else if (is_late) {
    // The time from the call to the start would have been hidden, had the call been early.
    explain_late_call(start, next.start, next, step);
  } else {
    parts_.push_back({start, next.start, Use::between_launches, Where::of(next)});
  }
  if (is_late) split_by_host(gap_start, called, next);
  return parts_;
}

// A wait, the loader and a copy stay the causes that they are, since mending them hides what the host then
// does.
IdleCauses::Part IdleCauses::with_host(Part part, const HostTimeline::Piece& host, Time gap,
                                       const Launch& next) const {
  const bool is_guess = part.cause == Use::waits_for_launch || part.cause == Use::waits_for_compiler;
  const auto because = [&](Use cause, Builder builder = Builder::unknown) {
    return Part{part.start, part.end, cause, host.where == Where{} ? last_place_ : host.where,
                builder,    &host};
  };
  if (host.state == HostState::compiling) return because(Use::waits_for_compiler, Builder::compiler);
  if (host.state == HostState::planning) return because(Use::waits_for_compiler, Builder::planner);
  const Use cause = cause_in_long_gap(host.state);
  if (is_guess && (cause == Use::waits_for_collector || cause == Use::waits_for_allocator))
    return because(cause);
  // In a short gap, the host is making the next launch, or one thread is handing over to another. An
  // optimizer or a model can prepare one for longer, and a CUDA graph would spare that too.
  const bool is_of_next = host.where.source && host.where.source == next.source() && !next.name->moves_data();
  const auto is_backward = [](const Frame* frame) {
    return view_of(innermost_name(frame, FrameKind::phase)) == phases::kBackward;
  };
  const bool is_in_autograd =
      !host.where.source && (is_backward(last_place_.frame) || is_backward(next.frame));
  const bool is_launching =
      cause == Use::waits_for_host_code
          ? gap < kShortestHostCodeNs || (host.state == HostState::running && (is_of_next || is_in_autograd))
          : gap < kShortGapNs;
  if (part.cause == Use::waits_for_launch && !is_launching) return because(cause);
  part.host = &host;
  return part;
}

void IdleCauses::split_by_host(Time start, Time called, const Launch& next) {
  const std::vector<HostTimeline::Piece>& pieces = host_.between(start, called, next.thread, last_thread_);
  if (pieces.empty()) return;
  std::swap(parts_, whole_parts_);
  parts_.clear();
  auto piece = pieces.begin();
  for (Part rest : whole_parts_) {
    while (rest.start < rest.end) {
      while (piece != pieces.end() && piece->end <= rest.start) ++piece;
      const bool is_known = piece != pieces.end() && piece->start <= rest.start;
      Part part = rest;
      if (piece != pieces.end()) part.end = std::min(rest.end, is_known ? piece->end : piece->start);
      parts_.push_back(is_known ? with_host(part, *piece, called - start, next) : part);
      rest.start = part.end;
    }
  }
}

void IdleCauses::note(const Launch& launch) {
  last_invocation_ = launch.invocation;
  last_place_ = Where::of(launch);
  last_thread_ = launch.thread;
  const auto [known, is_new] = is_cudnns_.try_emplace(launch.name);
  if (is_new) known->second = launch.name->readable->view.find("cudnn") != std::string_view::npos;
  if (known->second && launch.op()) ops_of_cudnn_.insert(launch.frame);
}

// A checkpoint or a sleep is a long wait too, so the length alone shows nothing.
std::optional<Builder> IdleCauses::builder_before(const Launch& next, const StepRow& step) const {
  // Inside a model's call, nothing else holds the host up for so long just before one of cuDNN's ops.
  if (ops_of_cudnn_.contains(next.frame) && next.invocation != kNoInvocation &&
      next.invocation == last_invocation_)
    return Builder::planner;
  if (step.has_new_compiled_kernel) return Builder::compiler;
  return step.has_lasting_new_kernel ? std::optional(Builder::unknown) : std::nullopt;
}

void IdleCauses::explain_late_call(Time start, Time end, const Launch& next, const StepRow& step) {
  if (const std::optional<Builder> builder =
          end - start >= kShortestCompilationNs ? builder_before(next, step) : std::nullopt)
    return parts_.push_back({start, end, Use::waits_for_compiler, Where::of(next), *builder});
  while (start < end && !for_gpu_.empty()) {
    HostWait& wait = for_gpu_.back();
    const Time charged = std::clamp<Time>(wait.end - wait.start, 0, end - start);
    const bool is_copy = wait.kind == HostWait::Kind::for_pageable_copy;
    parts_.push_back(
        {start, start + charged, is_copy ? Use::waits_for_pageable_copy : Use::after_sync, Where::of(wait)});
    start += charged;
    wait.start += charged;
    if (wait.start >= wait.end) for_gpu_.pop_back();
  }
  if (start < end) parts_.push_back({start, end, Use::waits_for_launch, Where::of(next)});
}

}  // namespace kernmark
