// Each millisecond, a thread of the shim's notes what the launching threads are doing. It sends no signal,
// takes no GIL, and shares no lock with a launch that has been made before.
#pragma once

#include <atomic>
#include <memory>

#include "shim/session/session.hpp"

namespace kernmark {

// What a launching thread shows the sampler.
struct SampledThread {
  std::uint32_t id = 0;
  pthread_t handle{};
  const void* python_state = nullptr;
  std::atomic<bool> is_planning{false};
  std::atomic<bool> has_ended{false};
};

// The time of all threads in kernmark's own code, which the sampler takes away and records.
inline constinit std::atomic<bool> wants_own_time{false};
inline constinit std::atomic<std::int64_t> own_time_ns{0};
inline void add_own_time(std::int64_t ns) {
  if (ns > 0) own_time_ns.fetch_add(ns, std::memory_order_relaxed);
}

// Has the calling thread sampled until it sets `has_ended`. Null if samples have nowhere to go, or enough
// threads are sampled already. The first call starts the sampler: before a launch, a thread of ours would
// make Python warn of each fork.
std::shared_ptr<SampledThread> sample_this_thread(Session& session);

}  // namespace kernmark
