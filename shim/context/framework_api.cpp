#include "core/base/guarded.hpp"
#include "shim/context/allocations.hpp"

namespace kernmark {
namespace {

template <void (ThreadState::*Method)()>
void tell_thread() {
  with_thread_state([](ThreadState& thread) { (thread.*Method)(); });
}

const ParentThread* as_parent() {
  const ParentThread* parent = nullptr;
  with_thread_state([&](ThreadState& thread) { parent = thread.as_parent(); });
  return parent;
}

void work_for(const ParentThread* parent) {
  with_thread_state([&](ThreadState& thread) { thread.work_for(parent); });
}

constexpr ShimServices kServices{
    .memory = &kMemoryServices,
    .attach =
        [](const Framework* framework) {
          follow_pauses(framework->follow);
          attached_framework.store(framework, std::memory_order_release);
        },
    .intern = [](std::string_view text) { return Session::running()->intern(text); },
    .module_frame =
        [](const Frame* parent, const Text* name) {
          return Session::running()->child(parent, name, FrameKind::module);
        },
    .note_update =
        [](const void* optimizer) { guarded([&] { Session::running()->steps().note_update(optimizer); }); },
    .add_own_time = add_own_time,
    .show_op = tell_thread<&ThreadState::show_op>,
    .op_ended = tell_thread<&ThreadState::end_op>,
    .call_ended = tell_thread<&ThreadState::end_call>,
    .as_parent = as_parent,
    .work_for = work_for,
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const ShimServices* kernmark_services() {
  with_thread_state([](ThreadState&) {});
  return Session::running() ? &kServices : nullptr;
}

}  // namespace kernmark
