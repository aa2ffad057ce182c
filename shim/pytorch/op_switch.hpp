// Decides for all threads when PyTorch calls the op hooks. A callback for each op is most of what labels
// cost, so the hooks go off once the trackers have foreseen enough launches in a row, and on again at the
// first launch that one of them does not know.
#pragma once

#include <atomic>
#include <chrono>

#include "shim/pytorch/settings.hpp"

namespace kernmark::pytorch::op_switch {

enum class Mode : std::uint32_t { learning, recalling, paused };

struct alignas(8) State {
  Mode mode = Mode::learning;
  std::uint32_t changes = 0;

  bool operator==(const State&) const = default;
};

inline constinit std::atomic<State> current{State{}};
inline State state() { return current.load(std::memory_order_acquire); }

void follow(RecordingState recording);

// While learning, each occasion is one of these two.
void note_foreseen();
void note_surprise(bool is_new);
// The hooks come on, for at least that long, if they were off for recalling.
void note_miss(std::chrono::steady_clock::duration least);

}  // namespace kernmark::pytorch::op_switch
