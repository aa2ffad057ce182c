#pragma once

#include "analysis/memory/gpu_memory.hpp"

namespace kernmark {

struct Diagnosis {
  std::string_view cause;  // live_tensors, fragmentation, another_process or leak
  std::string evidence;
  std::string advice;
  std::string_view code;  // may be empty
  Bytes frees = 0;        // what following the advice would; 0 if that is not known
};

// The allocator has this in its segments, and cannot use it for the request.
Bytes unused_at(const MemoryMoment& moment);

// For a device that has run out.
Diagnosis diagnose(const GpuMemory& memory);

// As in "48.0 MiB a step".
std::string leak_rate_text(const GpuMemory& memory);
// The advice, and the code to write, which may be empty.
std::pair<std::string_view, std::string_view> remedy_for_leak(const GpuMemory& memory);

}  // namespace kernmark
