#include "shim/hooks/libraries.hpp"

namespace kernmark {

bool begin_library_call(const LibraryCall& call, DescribeWork* describe) noexcept {
  if (ignores_launches()) return false;
  bool has_work = false;
  with_thread_state([&](ThreadState& thread) {
    thread.expect_library_launches();
    WorkRuns* const work = thread.work();
    has_work = describe && work && work->begin_call(describe(call));
  });
  return has_work;
}

void end_library_call() noexcept {
  with_thread_state([](ThreadState& thread) { thread.end_library_call(); });
}

}  // namespace kernmark
