#include "shim/pytorch/op_switch.hpp"

#include <algorithm>
#include <mutex>

namespace kernmark::pytorch::op_switch {
namespace {

using Clock = std::chrono::steady_clock;

// Following the ops of so few takes some milliseconds, which is not worth one op's name.
constexpr std::uint64_t kShortestStreak = 1000;
constexpr unsigned kMostDoublings = 20;

constinit std::atomic<std::uint64_t> streak{0};
constinit std::atomic<std::uint64_t> lessons{0};
constinit std::atomic<unsigned> misses{0};
constinit std::atomic<Clock::time_point> earliest_end{Clock::time_point{}};
constinit std::atomic<bool> is_capturing{false};

// The hooks are on for all the time in which the mode says so.
void change(Mode mode) {
  const KernmarkTorch* torch = settings.torch;
  streak = 0;
  if (!torch || mode == state().mode) return;
  if (mode == Mode::learning) torch->follow(1, 1);
  current = State{mode, state().changes + 1};
  if (mode != Mode::learning) torch->follow(0, mode == Mode::recalling ? 1 : 0);
}

constinit std::mutex changing;

}  // namespace

// A graph keeps the labels of its capture for good, so none may be missed.
void follow(RecordingState recording) {
  const std::lock_guard lock(changing);
  is_capturing = recording == RecordingState::capturing;
  change(recording == RecordingState::paused ? Mode::paused : Mode::learning);
}

// A streak that is as long as all lessons holds a whole step. Each miss doubles that, so a program that keeps
// doing new things loses the names of only a few ops.
void note_foreseen() {
  const std::uint64_t needed = std::max(kShortestStreak, lessons.load())
                               << std::min(misses.load(), kMostDoublings);
  if (++streak < needed || is_capturing || Clock::now() < earliest_end.load()) return;
  const std::lock_guard lock(changing);
  if (state().mode == Mode::learning && !is_capturing) change(Mode::recalling);
}

void note_surprise(bool is_new) {
  streak = 0;
  if (is_new) ++lessons;
}

void note_miss(Clock::duration least) {
  const std::lock_guard lock(changing);
  if (state().mode != Mode::recalling) return;
  ++misses;
  earliest_end = Clock::now() + least;
  change(Mode::learning);
}

}  // namespace kernmark::pytorch::op_switch
