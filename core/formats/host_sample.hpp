// What a launching thread was doing at one moment, and the CUDA calls that can hold it up.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/base/text_pool.hpp"

namespace kernmark {

// Recordings store the numbers.
enum class HostState : std::uint32_t {
  running,  // or ready to run
  blocked,
  collecting_garbage,
  compiling,
  planning,  // in cuDNN
  // These two come from the profiler's record of the call, and not from samples.
  allocating,
  in_cuda_call,
  // No sample: all threads together have spent the duration in kernmark's own code, since the last such
  // record.
  profiling,
};
inline constexpr std::array<std::string_view, 8> kHostStateNames{
    "running",  "blocked",    "collecting_garbage", "compiling",
    "planning", "allocating", "in_cuda_call",       "profiling"};

inline constexpr std::int64_t kSampleIntervalNs = 1'000'000;
// A run of equal samples ends once it is this long.
inline constexpr std::int64_t kLongestSampleRunNs = 16 * kSampleIntervalNs;

struct HostSample {
  std::int64_t time = 0;
  // It stands for this much time before it. Equal samples in a row are stored as one.
  std::int64_t duration = 0;
  std::uint32_t thread = 0;
  HostState state = HostState::running;
  // The innermost line of Python outside the framework and the standard library, and what that has called.
  const Text* source = nullptr;
  const Text* function = nullptr;
  // If `source` is a library's, the innermost line of the user's own code.
  const Text* user_source = nullptr;

  bool is_like(const HostSample& other) const {
    return state == other.state && source == other.source && function == other.function &&
           user_source == other.user_source;
  }
  std::int64_t key() const { return time; }
};

// A shorter call explains no gap, so it is not kept.
inline constexpr std::int64_t kShortestHostCallNs = 10'000;

// The state of a thread in that call of the driver or the runtime, or `running` for any other. Launches and
// waits have records of their own, and stream-ordered allocations do not block.
inline HostState state_in_call(std::string_view name) {
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
  };
  if (!name.starts_with("cu") && !name.starts_with("hip")) return HostState::running;
  if (has_any({"ModuleLoad", "LibraryLoad", "LinkComplete", "GraphInstantiate"}))
    return HostState::in_cuda_call;
  const bool allocates = has_any({"Alloc", "Malloc", "Free", "HostRegister", "HostUnregister", "MemCreate",
                                  "MemMap", "MemUnmap", "MemRelease", "MemSetAccess"});
  return allocates && !has_any({"Async", "Graph", "Get"}) ? HostState::allocating : HostState::running;
}

// "cuMemFree_v2" and nsys's "cudaFree_v3020" are known without their versions.
inline std::string_view without_version(std::string_view call) { return call.substr(0, call.find('_')); }

}  // namespace kernmark
