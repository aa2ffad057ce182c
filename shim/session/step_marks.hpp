#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "core/formats/process_notes.hpp"
#include "core/formats/step_range.hpp"
#include "shim/session/step_counter.hpp"

namespace kernmark {

// What only the hooks can do. They set this as the shim is loaded.
struct ProfilerControls {
  // It gives false if there is no recorder.
  bool (*switch_recorder)(bool is_on) = nullptr;
  // Whether the GPU has finished what was launched before the first call of this. It never waits.
  bool (*has_gpu_caught_up)() = nullptr;
};
inline constinit ProfilerControls profiler_controls;

// The optimizers whose updates a graph has captured, in order.
using CapturedUpdates = std::vector<StepCounter::Optimizer>;

// Gives each step of the process its range, and turns the profiler on for the steps that KERNMARK_STEPS
// and KERNMARK_EVERY name. It counts in the same way whether or not anything is recorded. A step may begin a
// second time, if it turns out that the one before had not ended: the later range counts.
//
// All of this takes the session's lock.
class StepMarks {
 public:
  StepMarks(const std::optional<StepRange>& recorded, std::uint64_t every)
      : recorded_(recorded), every_(every) {}

  // The first step has no range, since nothing says beforehand that a program has steps.
  void begin_first_step() { switch_profiler(1); }
  // For kernmark_step(). From then on, optimizers end no step.
  void end_step();
  // These count only until kernmark_step() or an optimizer ends a step, since the engine is then a part of
  // that.
  void begin_engine_step(std::string_view batch);
  void begin_idling();
  // During a capture, the update counts at each replay of the graph instead.
  void note_update(StepCounter::Optimizer optimizer);
  CapturedUpdates take_captured_updates();

  void reset_in_child();

 private:
  void begin_step(std::uint64_t number, StepEnder ender, std::string_view batch = {});
  void end_capture();
  void switch_profiler(std::uint64_t number);
  void switch_recorder_for_one_step(std::uint64_t number);

  const std::optional<StepRange> recorded_;
  const std::uint64_t every_;
  StepCounter counter_;
  CapturedUpdates captured_;
  std::uint64_t number_ = 1;
  bool has_own_steps_ = false;
  std::uint64_t engine_steps_ = 0;

  enum class Window : std::uint8_t { unset, ahead, open, past };
  std::atomic<Window> window_{Window::unset};
  std::atomic<StepEnder> published_ender_{StepEnder::unknown};
  std::atomic<std::uint64_t> step_range_{0};
  std::atomic<std::uint64_t> window_range_{0};
};

// Hands the profiler a note about this process.
void publish_process_note(std::string_view key, std::uint64_t value);

}  // namespace kernmark
