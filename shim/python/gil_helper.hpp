// A launch may be inside a library's lock, for which the holder of the GIL may be waiting. So a thread in a
// launch never asks for the GIL. It leaves the work to a helper thread, and does without if that cannot get
// it either.
#pragma once

#include <functional>

namespace kernmark::python {

// While this lasts, the thread is in a launch.
class InLaunch {
 public:
  InLaunch();
  ~InLaunch();
  InLaunch(const InLaunch&) = delete;
  InLaunch& operator=(const InLaunch&) = delete;
};

// While this lasts, the thread holds the allocator's lock. Even with the GIL at hand it must not touch
// Python, whose garbage collector frees tensors.
class InAllocator {
 public:
  InAllocator();
  ~InAllocator();
  InAllocator(const InAllocator&) = delete;
  InAllocator& operator=(const InAllocator&) = delete;
};

// Runs `work` with the GIL, on this thread or while this one waits. False if it has not run.
bool with_gil(const std::function<void()>& work);

}  // namespace kernmark::python
