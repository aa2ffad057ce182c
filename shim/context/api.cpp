#define KERNMARK_BUILDING_SHIM
#include <kernmark/kernmark.h>

#include "core/base/guarded.hpp"
#include "shim/context/launch.hpp"
#include "shim/sources/helper_threads.hpp"

using kernmark::Frame;
using kernmark::FrameKind;
using kernmark::HintTarget;
using kernmark::Session;
using kernmark::ThreadState;
using kernmark::with_thread_state;

namespace {

std::string_view name_or_default(const char* name) { return name && *name != '\0' ? name : "(unnamed)"; }

constexpr bool is_same(kernmark_frame_kind given, FrameKind kind) {
  return static_cast<FrameKind>(given) == kind;
}
static_assert(is_same(KERNMARK_FRAME_USER, FrameKind::user) &&
              is_same(KERNMARK_FRAME_PROGRAM, FrameKind::program) &&
              is_same(KERNMARK_FRAME_PHASE, FrameKind::phase) &&
              is_same(KERNMARK_FRAME_MODULE, FrameKind::module) &&
              is_same(KERNMARK_FRAME_OP, FrameKind::op) &&
              is_same(KERNMARK_FRAME_FUNCTION, FrameKind::function));

}  // namespace

const char* kernmark_version() { return KERNMARK_VERSION; }

int kernmark_level_is_on(int level) {
  bool is_on = false;
  if (const auto known = kernmark::level_of_category(static_cast<unsigned>(level)))
    with_thread_state(
        [&, wanted = *known](ThreadState&) { is_on = Session::running()->granularity().has(wanted); });
  return is_on ? 1 : 0;
}

void kernmark_scope_push(const char* name, double flops, double bytes) {
  with_thread_state([&](ThreadState& thread) { thread.push_scope(name_or_default(name), {flops, bytes}); });
}

// For kernmark's own Python package, whose coroutines leave a scope and come back to it.
extern "C" [[gnu::visibility("default")]] void kernmark_python_scope_push(const char* name, double flops,
                                                                          double bytes, std::uint64_t run) {
  with_thread_state([&](ThreadState& thread) {
    thread.push_scope(name_or_default(name), {flops, bytes}, run);
  });
}

extern "C" [[gnu::visibility("default")]] void kernmark_python_helpers_begin(
    const kernmark_program* program, kernmark::HelperThreads::PythonThreadState python_thread_state) {
  kernmark::helper_threads.begin(reinterpret_cast<const HintTarget*>(program), python_thread_state);
}

extern "C" [[gnu::visibility("default")]] void kernmark_python_helpers_end() {
  kernmark::helper_threads.end();
}

// For the hinted site that has just begun, if its sizes are known only as it runs.
extern "C" [[gnu::visibility("default")]] void kernmark_python_site_work(double flops, double bytes,
                                                                         const char* kind,
                                                                         const char* dtype) {
  const kernmark::Workload workload{.kind = kernmark::work_kind_named(kind),
                                    .dtype = kernmark::data_type_named(dtype),
                                    .flops = flops,
                                    .bytes = bytes};
  with_thread_state([&](ThreadState& thread) {
    if (kernmark::WorkRuns* work = thread.work()) work->begin_site(workload);
  });
}

// A serving engine begins a step with that batch, or with null has no more work.
extern "C" [[gnu::visibility("default")]] void kernmark_python_engine_step(const char* batch) {
  with_thread_state([&](ThreadState&) {
    kernmark::StepMarks& steps = Session::running()->steps();
    batch ? steps.begin_engine_step(batch) : steps.begin_idling();
  });
}

// It starts no session, since one that starts later reads every map anyway.
extern "C" [[gnu::visibility("default")]] void kernmark_python_map_written(const char* file_name) {
  if (Session* session = Session::running()) kernmark::guarded([&] { session->note_own_map(file_name); });
}

void kernmark_scope_pop() { kernmark_frame_leave(); }

const kernmark_frame* kernmark_frame_make(kernmark_frame_kind kind, const char* name) {
  const Frame* frame = nullptr;
  if (kind < KERNMARK_FRAME_USER || kind > KERNMARK_FRAME_FUNCTION) return nullptr;
  with_thread_state([&](ThreadState&) {
    Session& session = *Session::running();
    frame = session.child(nullptr, session.intern(name_or_default(name)), static_cast<FrameKind>(kind));
  });
  return reinterpret_cast<const kernmark_frame*>(frame);
}

void kernmark_frame_enter(const kernmark_frame* frame) {
  with_thread_state([&](ThreadState& thread) { thread.enter_frame(reinterpret_cast<const Frame*>(frame)); });
}

void kernmark_frame_leave() {
  with_thread_state([](ThreadState& thread) { thread.leave_frame(); });
}

const kernmark_path* kernmark_path_save() {
  const Frame* path = nullptr;
  with_thread_state([&](ThreadState& thread) { path = thread.path(); });
  return reinterpret_cast<const kernmark_path*>(path);
}

void kernmark_path_restore(const kernmark_path* path) {
  with_thread_state([&](ThreadState& thread) { thread.restore_path(reinterpret_cast<const Frame*>(path)); });
}

void kernmark_step() {
  with_thread_state([](ThreadState&) { Session::running()->steps().end_step(); });
}

const kernmark_program* kernmark_program_find(const char* name, const char* phase, const char* map_file) {
  const HintTarget* found = nullptr;
  if (name)
    with_thread_state([&](ThreadState&) { found = Session::running()->find_program(name, phase, map_file); });
  return reinterpret_cast<const kernmark_program*>(found);
}

void kernmark_program_begin(const kernmark_program* program) {
  with_thread_state(
      [&](ThreadState& thread) { thread.begin_program(reinterpret_cast<const HintTarget*>(program)); });
}

void kernmark_program_end() {
  with_thread_state([](ThreadState& thread) { thread.end_program(); });
}

void kernmark_site_begin(unsigned index) {
  with_thread_state([&](ThreadState& thread) { thread.begin_site(index); });
}

void kernmark_site_end() {
  with_thread_state([](ThreadState& thread) { thread.end_site(); });
}
