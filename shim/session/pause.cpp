#include "shim/session/pause.hpp"

#include "core/base/guarded.hpp"
#include "shim/session/session.hpp"

namespace kernmark {
namespace {

constinit bool records = true;
constinit bool captures = false;
void (*the_follower)(RecordingState) = nullptr;

RecordingState state() {
  return captures ? RecordingState::capturing : records ? RecordingState::on : RecordingState::paused;
}

void change(bool& condition, bool value) {
  const auto lock = lock_session();
  const RecordingState before = state();
  condition = value;
  is_paused = state() == RecordingState::paused;
  if (state() != before && the_follower) the_follower(state());
}

}  // namespace

bool is_capturing() { return captures; }
void note_recording(bool is_recording) { change(records, is_recording); }
void note_capturing(bool has_captures) { change(captures, has_captures); }

void follow_pauses(void (*follower)(RecordingState)) {
  const auto lock = lock_session();
  (the_follower = follower)(state());
}

// The recorder calls this, since it can also be started from outside the process.
extern "C" [[gnu::visibility("default")]] void kernmark_recorder_changed(bool is_recording) {
  guarded([&] { note_recording(is_recording); });
}

}  // namespace kernmark
