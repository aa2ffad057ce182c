#include "shim/session/step_marks.hpp"

#include <unistd.h>

#include <utility>

#include "shim/session/pause.hpp"
#include "shim/session/session.hpp"

namespace kernmark {

void publish_process_note(std::string_view key, std::uint64_t value) {
  Session::running()->sink().add(ProcessNote{static_cast<std::uint32_t>(getpid()), std::string(key), value});
}

void StepMarks::end_step() {
  auto lock = lock_session();
  // An optimizer has ended this very step, before the program was known to end its own.
  const bool was_ended = !std::exchange(has_own_steps_, true) && number_ > 1;
  const std::uint64_t number = number_ += was_ended ? 0 : 1;
  lock.unlock();
  begin_step(number, StepEnder::program);
}

void StepMarks::begin_engine_step(std::string_view batch) {
  auto lock = lock_session();
  if (number_ > 1) return;
  const std::uint64_t number = ++engine_steps_;
  lock.unlock();
  if (number == 1 && every_ > 1) publish_process_note(ProcessNote::kEvery, every_);
  // The batch shows what has ended it.
  begin_step(number, StepEnder::unknown, batch);
}

void StepMarks::begin_idling() {
  if (published_ender_ == StepEnder::unknown)
    Session::running()->sink().end_process_range(step_range_.exchange(0));
}

void StepMarks::note_update(StepCounter::Optimizer optimizer) {
  auto lock = lock_session();
  if (has_own_steps_) return;
  if (is_capturing()) return captured_.push_back(optimizer);
  const std::optional<std::uint64_t> number = counter_.after_update(optimizer);
  if (!number) return;
  number_ = *number;
  lock.unlock();
  begin_step(*number, StepEnder::optimizers);
}

CapturedUpdates StepMarks::take_captured_updates() {
  const auto lock = lock_session();
  return std::exchange(captured_, {});
}

void StepMarks::begin_step(std::uint64_t number, StepEnder ender, std::string_view batch) {
  if (published_ender_.exchange(ender) != ender) {
    publish_process_note(ProcessNote::kStepEnder, static_cast<std::uint32_t>(ender));
    if (every_ > 1) publish_process_note(ProcessNote::kEvery, every_);
  }
  if (Ledger* ledger = Session::running()->ledger())
    ledger->for_each_heap([&](Heap& heap) { heap.begin_step(number); });
  std::string name = "step " + std::to_string(number);
  if (!batch.empty()) name.append(": ").append(batch);
  Sink& sink = Session::running()->sink();
  sink.end_process_range(step_range_.exchange(0));
  switch_profiler(number);
  // Another thread may have ended a step in the meantime.
  sink.end_process_range(step_range_.exchange(sink.begin_step(number, name)));
}

void StepMarks::switch_recorder_for_one_step(std::uint64_t number) {
  const bool is_on =
      number % every_ == 0 && (!recorded_ || (number >= recorded_->first && number < recorded_->second));
  const Window due = is_on ? Window::open : Window::ahead;
  if (window_.exchange(due) != due && profiler_controls.switch_recorder)
    profiler_controls.switch_recorder(is_on);
}

// The recorder is asked directly, and nsys by an NVTX range that `kernmark run` has told it to wait for.
void StepMarks::switch_profiler(std::uint64_t number) {
  if (every_ > 1) return switch_recorder_for_one_step(number);
  if (!recorded_) return;
  const Window due = number >= recorded_->second  ? Window::past
                     : number >= recorded_->first ? Window::open
                                                  : Window::ahead;
  // nsys starts only once, so a count that goes back leaves the profiler on.
  if (due == Window::ahead && window_ == Window::open) return;
  if (window_.exchange(due) != due) {
    const bool is_on = due == Window::open;
    if (profiler_controls.switch_recorder && profiler_controls.switch_recorder(is_on)) return;
    note_recording(is_on);
    if (is_on && window_range_ == 0) window_range_ = Session::running()->sink().begin_step_window();
    if (due == Window::past && window_range_ != 0)
      publish_process_note(ProcessNote::kEndOfSteps, recorded_->second);
  }
  if (due == Window::past && window_range_ != 0) end_capture();
}

// nsys drops what the GPU has not finished when its capture ends, and the host can be many steps ahead. So
// the capture goes on until then, and the report leaves out the steps that were not asked for.
void StepMarks::end_capture() {
  auto lock = lock_session();
  // Asking the driver would break the capture of a graph.
  if (is_capturing()) return;
  lock.unlock();
  if (!profiler_controls.has_gpu_caught_up || profiler_controls.has_gpu_caught_up())
    Session::running()->sink().end_process_range(window_range_.exchange(0));
}

void StepMarks::reset_in_child() {
  step_range_ = 0;
  published_ender_ = StepEnder::unknown;
}

}  // namespace kernmark
