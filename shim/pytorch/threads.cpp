#include "shim/pytorch/threads.hpp"

#include "core/base/guarded.hpp"
#include "core/base/own_timer.hpp"
#include "core/formats/nvtx_names.hpp"
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/census.hpp"
#include "shim/pytorch/tracker.hpp"

namespace kernmark::pytorch {
namespace {

constinit std::atomic<bool> is_stopped{false};

// Plain data, so that it is still there when a thread-local's destructor runs an op.
struct ThreadSlot {
  Tracker* tracker;
  // Taking the GIL can start Python's garbage collector, whose finalizers may run ops.
  bool is_busy;
  std::uint64_t updates;
  OwnTimer timer;
};
constinit thread_local ThreadSlot this_thread{};

[[gnu::noinline]] Tracker* make_tracker() {
  struct Owner {
    ~Owner() { delete std::exchange(this_thread, {nullptr, true}).tracker; }
  };
  thread_local const Owner owner;
  return new Tracker;
}

template <class Work>
void with_tracker(ThreadSlot& slot, Work work) noexcept {
  if (slot.is_busy || is_stopped.load(std::memory_order_relaxed)) return;
  slot.is_busy = true;
  guarded_in_memory([&] {
    if (!slot.tracker) slot.tracker = make_tracker();
    work(*slot.tracker);
  });
  slot.is_busy = false;
}

// PyTorch's own work to call the hooks, for the inner ops too, takes about as long as the tracker's.
template <class Work>
void in_op_hook(ThreadSlot& slot, Work work) noexcept {
  constexpr std::int64_t kWithPyTorchsPart = 2;
  slot.timer.start();
  with_tracker(slot, work);
  if (const std::int64_t ns = slot.timer.stop(); ns > 0) settings.shim->add_own_time(kWithPyTorchsPart * ns);
}

}  // namespace

void tell_op_began(const void* key, const char* name, int is_range) {
  ThreadSlot& slot = this_thread;
  if (slot.tracker && slot.tracker->is_part_of_op(name)) return;
  in_op_hook(slot, [&](Tracker& tracker) { tracker.begin_op(key, name, is_range != 0); });
  if (name[0] == kDataLoader[0] && std::string_view(name).starts_with(kDataLoader) && !is_stopped)
    settings.shim->show_op();
}

void tell_arguments(const void* key, const char* name, const KernmarkArgument* arguments, unsigned count) {
  in_op_hook(this_thread, [&](Tracker& tracker) { tracker.work().begin(key, name, {arguments, count}); });
}

void tell_op_ended(const void* key) {
  ThreadSlot& slot = this_thread;
  if (slot.tracker) slot.tracker->work().end(key);
  if (slot.tracker && slot.tracker->is_following(key))
    in_op_hook(slot, [&](Tracker& tracker) { tracker.end_op(key); });
}

void tell_op_ended_elsewhere(const void* key, std::uint64_t thread) {
  if (!is_stopped) guarded_in_memory([&] { EndedElsewhere::add(thread, key); });
}

void tell_optimizer_ended() {
  with_tracker(this_thread, [](Tracker& tracker) {
    const PyObject* optimizer = tracker.running_optimizer();
    census::at_update_of(optimizer);
    tell_update(optimizer);
  });
}

void tell_update(const void* optimizer) {
  ++this_thread.updates;
  if (!is_stopped) settings.shim->note_update(optimizer);
}

std::uint64_t updates_of_this_thread() { return this_thread.updates; }

void tell_return(std::uint64_t token) {
  if (this_thread.tracker) with_tracker(this_thread, [&](Tracker& tracker) { tracker.end_call(token); });
}

Running describe_this_thread(const Occasion& occasion) {
  Running running;
  with_tracker(this_thread, [&](Tracker& tracker) { running = tracker.describe(occasion); });
  return running;
}

AllocationSite describe_allocation_of_this_thread(const MemoryRequest& request) {
  AllocationSite site;
  with_tracker(this_thread, [&](Tracker& tracker) { site = tracker.describe_allocation(request); });
  return site;
}

void tell_out_of_memory() {
  with_tracker(this_thread, [](Tracker& tracker) {
    // The op that has failed may hold a library's lock.
    const python::InLaunch in_launch;
    tracker.learn_stack();
    census::at_failure();
  });
}

const ParentThread* unreported_parent_of_this_thread() {
  const ParentThread* parent = nullptr;
  if (op_switch::state().mode == op_switch::Mode::recalling)
    with_tracker(this_thread, [&](Tracker& tracker) { parent = tracker.unreported_parent(); });
  return parent;
}

void stop_tracking() { is_stopped = true; }

}  // namespace kernmark::pytorch
