#define KERNMARK_BUILDING_SHIM
#include <kernmark/kernmark.h>

#include "shim/session/launch.hpp"

using kernmark::HintTarget;
using kernmark::Session;
using kernmark::ThreadState;

namespace {

template <class Hint>
void give(const Hint& hint) {
  kernmark::with_thread_state(
      [](ThreadState& thread, const void* self) { (*static_cast<const Hint*>(self))(thread); }, &hint);
}

}  // namespace

const char* kernmark_version() { return KERNMARK_VERSION; }

int kernmark_level_is_on(int level) {
  bool is_on = false;
  if (level < 1 || level > static_cast<int>(kernmark::Level::kernel)) return 0;
  give([&](ThreadState&) {
    is_on = Session::running()->granularity().has(static_cast<kernmark::Level>(level));
  });
  return is_on ? 1 : 0;
}

void kernmark_scope_push(const char* name, double flops, double bytes) {
  give([&](ThreadState& thread) { thread.push_scope(name ? name : "", {flops, bytes}); });
}

// For kernmark's own Python package, whose coroutines leave a scope and come back to it.
extern "C" [[gnu::visibility("default")]] void kernmark_python_scope_push(const char* name, double flops,
                                                                          double bytes, std::uint64_t run) {
  give([&](ThreadState& thread) { thread.push_scope(name, {flops, bytes}, run); });
}

void kernmark_scope_pop() {
  give([](ThreadState& thread) { thread.pop_scope(); });
}

const kernmark_program* kernmark_program_find(const char* name, const char* phase, const char* map_file) {
  const HintTarget* found = nullptr;
  if (name) give([&](ThreadState&) { found = Session::running()->find_program(name, phase, map_file); });
  return reinterpret_cast<const kernmark_program*>(found);
}

void kernmark_program_begin(const kernmark_program* program) {
  give([&](ThreadState& thread) { thread.begin_program(reinterpret_cast<const HintTarget*>(program)); });
}

void kernmark_program_end() {
  give([](ThreadState& thread) { thread.end_program(); });
}

void kernmark_site_begin(unsigned index) {
  give([&](ThreadState& thread) { thread.begin_site(index); });
}

void kernmark_site_end() {
  give([](ThreadState& thread) { thread.end_site(); });
}
