// What the hooks call. None of it throws or changes errno.
//
// Begin and end are plain calls, not a guard object: a thread that is cancelled inside the driver is
// unwound by the host's C++ runtime, which cannot run the clean-ups of the copy linked in here.
#pragma once

#include "shim/context/thread_state.hpp"

namespace kernmark {

// While this is set, a kernel launch that is not being captured can go straight to the driver.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool hints_have_labelled_launches = false;

// Each gives null where the launch is not this hook's to label: an outer layer has done so, or nobody
// listens. Otherwise end_launch must follow.
ThreadState* begin_kernel_launch(const void* handle, const NameQuery& query) noexcept;
ThreadState* begin_graph_launch(const void* executable) noexcept;
void end_launch(ThreadState* thread, Outcome outcome) noexcept;

// A short cut to try first, while no graph is being captured. If it gives true, end_plain_launch must follow.
bool begin_plain_launch(const void* handle) noexcept;
void end_plain_launch() noexcept;

// Safe in a signal handler.
bool is_in_launch() noexcept;

// Runs `hint` on this thread's state, unless nobody listens or the thread is inside a launch.
void with_thread_state(void (*hint)(ThreadState&, const void*), const void* argument) noexcept;

template <class Hint>
void with_thread_state(const Hint& hint) noexcept {
  with_thread_state([](ThreadState& thread, const void* self) { (*static_cast<const Hint*>(self))(thread); },
                    &hint);
}

// The runtime's hook encloses the driver's.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local int transfers_in_flight = 0;

inline void after_call() noexcept {
  if (has_framework()) with_thread_state([](ThreadState& thread) { thread.after_call(); });
}

// For a copy or a memset, which only a framework or the call stack can name.
template <class Call>
auto label_transfer_call(Call call, bool is_from_host = false) {
  if (!has_framework() && !wants_callers.load(std::memory_order_relaxed)) return call();
  with_thread_state([&](ThreadState& thread) { thread.expect_transfer(is_from_host); });
  ++transfers_in_flight;
  const auto result = call();
  if (--transfers_in_flight == 0) after_call();
  return result;
}

// Empty inside a launch.
AllocationSite site_of_allocation(const MemoryRequest& request) noexcept;

// For a kernel that became a node.
NodeLabel label_in_flight(ThreadState& thread) noexcept;
// For a copy or a memset that became a node: the ranges that this thread has open.
NodeLabel label_transfer() noexcept;
// For a kernel that replaces another in a node: what is true of all its sites, since order says nothing.
NodeLabel label_out_of_order(const void* handle, const NameQuery& query) noexcept;

}  // namespace kernmark
