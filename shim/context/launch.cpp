#include "shim/context/launch.hpp"

#include <pthread.h>

#include "core/base/guarded.hpp"
#include "core/base/own_timer.hpp"

namespace kernmark {
namespace {

// Plain data, so that it is still there when a thread-local's destructor launches a kernel.
struct ThreadSlot {
  ThreadState* state;
  int* error;  // errno, whose look-up is a call
  bool is_busy;
  bool is_exiting;
  OwnTimer timer;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadSlot this_thread{};

void close_ranges_of_this_thread() {
  this_thread.is_exiting = true;
  hints_have_labelled_launches = false;
  if (this_thread.state) this_thread.state->begin_exit();
}

// Made after the thread's first push, so it goes before the profiler's own thread-locals, and, when
// the thread calls exit(), before the profiler's exit handlers.
void close_ranges_at_exit() {
  struct Closer {
    ~Closer() { close_ranges_of_this_thread(); }
  };
  thread_local const Closer closer;
}

// A key's destructor runs after those of all thread-locals, and again if a later one launches.
pthread_key_t key_that_frees_states() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* state) {
      close_ranges_of_this_thread();
      this_thread.state = nullptr;
      delete static_cast<ThreadState*>(state);
    });
    return made;
  }();
  return key;
}

recording::CallSite answer_recorder() {
  ThreadState* state = this_thread.state;
  if (!state) return {};
  const recording::CallSite site{state->context(), state->site_run()};
  // No hook follows a copy, as one does a launch.
  if (!this_thread.is_busy) state->end_transfer();
  return site;
}

[[gnu::noinline]] ThreadState* make_thread_state() {
  Session* session = Session::start(answer_recorder);
  if (!session) return nullptr;
  auto* state = new ThreadState(*session);
  if (this_thread.is_exiting) state->begin_exit();
  const auto lock = lock_session();  // keeps fork() away from the key's one-time set-up
  pthread_setspecific(key_that_frees_states(), state);
  this_thread.error = &errno;
  return this_thread.state = state;
}

template <class Work>
[[gnu::always_inline]] inline void timed(Work work) noexcept {
  const bool is_wanted = wants_own_time.load(std::memory_order_relaxed);
  if (is_wanted) this_thread.timer.start();
  guarded(work);
  if (is_wanted) add_own_time(this_thread.timer.stop());
}

template <class Begin>
ThreadState* begin_launch(Begin begin) noexcept {
  if (this_thread.is_busy) return nullptr;
  this_thread.is_busy = true;
  ThreadState* labelling = nullptr;
  timed([&] {
    const bool is_first = !this_thread.state;
    ThreadState* state = is_first ? make_thread_state() : this_thread.state;
    if (state && begin(*state)) labelling = state;
    if (state && is_first && !this_thread.is_exiting) close_ranges_at_exit();
  });
  this_thread.is_busy = labelling != nullptr;
  return labelling;
}

[[gnu::constructor]] void reset_threads_at_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    hints_have_labelled_launches = false;
    if (this_thread.state) this_thread.state->reset_in_child();
    if (Session* session = Session::running()) session->reset_in_child();
  });
}

[[gnu::destructor]] void finish_process() {
  guarded([] {
    close_ranges_of_this_thread();
    Session* session = Session::running();
    if (session) session->print_summary();
    if (session && session->ledger()) session->ledger()->finish();
  });
}

}  // namespace

ThreadState* begin_kernel_launch(const void* handle, const NameQuery& query) noexcept {
  return begin_launch([&](ThreadState& thread) { return thread.begin_kernel(handle, query); });
}

ThreadState* begin_graph_launch(const void* executable) noexcept {
  return begin_launch([&](ThreadState& thread) {
    thread.begin_graph(executable);
    return true;
  });
}

void end_launch(ThreadState* thread, Outcome outcome) noexcept {
  if (!thread) return;
  timed([&] { thread->end_launch(outcome); });
  this_thread.is_busy = false;
  hints_have_labelled_launches = thread->is_settled();
}

[[gnu::flatten]] bool begin_plain_launch(const void* handle) noexcept {
  if (!this_thread.state || this_thread.is_busy) return false;
  const int saved = *this_thread.error;
  this_thread.is_busy = true;
  this_thread.is_busy = this_thread.state->begin_plain_kernel(handle);
  *this_thread.error = saved;
  return this_thread.is_busy;
}

[[gnu::flatten]] void end_plain_launch() noexcept {
  const int saved = *this_thread.error;
  this_thread.state->end_plain_kernel();
  *this_thread.error = saved;
  this_thread.is_busy = false;
}

bool is_in_launch() noexcept { return this_thread.is_busy; }

void with_thread_state(void (*hint)(ThreadState&, const void*), const void* argument) noexcept {
  if (forward_only.load(std::memory_order_relaxed)) return;
  begin_launch([&](ThreadState& thread) {
    hint(thread, argument);
    hints_have_labelled_launches = thread.is_settled();
    return false;
  });
}

AllocationSite site_of_allocation(const MemoryRequest& request) noexcept {
  AllocationSite site;
  const auto ask = [&](ThreadState& thread) {
    site = thread.allocation_site(request);
    return false;
  };
  // A framework's answer reaches no cancellation point, and its tracker keeps the time.
  if (has_framework() && this_thread.state && !this_thread.is_busy) {
    guarded_in_memory([&] { ask(*this_thread.state); });
  } else {
    begin_launch(ask);
  }
  return site;
}

NodeLabel label_in_flight(ThreadState& thread) noexcept {
  NodeLabel label{.kind = NodeKind::unknown};
  guarded([&] { label = thread.node_label(); });
  return label;
}

NodeLabel label_transfer() noexcept {
  NodeLabel label{.kind = NodeKind::transfer};
  if (this_thread.state) guarded([&] { label = this_thread.state->transfer_label(); });
  return label;
}

NodeLabel label_out_of_order(const void* handle, const NameQuery& query) noexcept {
  NodeLabel label{.kind = NodeKind::unknown};
  begin_launch([&](ThreadState& thread) {
    label = thread.label_out_of_order(handle, query);
    return false;
  });
  return label;
}

}  // namespace kernmark
