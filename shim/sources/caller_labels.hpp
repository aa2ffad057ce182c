#pragma once

#include "shim/session/session.hpp"
#include "shim/sources/callers.hpp"

namespace kernmark {

// It gives null, and says why, if the library cannot be loaded.
using LoadCallersLibrary = MakeCallerFinder*();
// The hooks set this as the shim is loaded.
inline constinit LoadCallersLibrary* load_callers_library = nullptr;

// Null until Python's extension has given them.
inline constinit std::atomic<const PythonFrames*> python_frames{nullptr};

// Gives one thread's launches their call stacks. The library that does the work is loaded at the first launch
// that needs it, so that the shim itself needs glibc alone.
class CallerLabels {
 public:
  // Empty if the stack says nothing. `kernel` is null for a copy or a memset.
  KnownStack find(const Text* kernel);
  // The whole stack, as call_stack.hpp encodes it, or null. The trace does not get it.
  const Text* find_for_allocation();

 private:
  std::unique_ptr<CallerFinder> of_launches_;
  std::unique_ptr<CallerFinder> of_allocations_;
};

}  // namespace kernmark
