// While nothing is recorded, a job should run at its own speed. So the costly sources of labels are paused:
// the framework's tracker, call stacks, and the work of library calls. Maps cost little and depend on the
// order of all launches, so they go on; without any, a launch goes straight to the driver. A graph may be
// replayed when recording has started, so its capture is never paused.
#pragma once

#include <atomic>

#include "core/formats/recorder_control.hpp"

namespace kernmark {

inline constinit std::atomic<bool> is_paused{false};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_adding_node = false;

inline bool skips_costly_labels() { return is_paused.load(std::memory_order_relaxed) && !is_adding_node; }

// The session sets this once it knows whether a map or a log needs to see every launch.
inline constinit std::atomic<bool> needs_every_launch{true};

inline bool ignores_launches() {
  return skips_costly_labels() && !needs_every_launch.load(std::memory_order_relaxed);
}

// It needs the session's lock.
bool is_capturing();

// These take the session's lock.
void note_recording(bool is_recording);
void note_capturing(bool has_captures);
// `follower` is told the state now, and each change. It runs under that lock.
void follow_pauses(void (*follower)(RecordingState state));

}  // namespace kernmark
