#pragma once

#include <cstdint>
#include <string>

namespace kernmark {

// The properties from which a GPU's peak rates follow.
struct Gpu {
  std::uint64_t capability = 0;  // 90 for compute capability 9.0
  std::uint64_t multiprocessors = 0;
  std::uint64_t clock_hz = 0;
  std::uint64_t memory_bytes_per_second = 0;
  // Older recordings lack these.
  std::string name;
  std::string uuid;  // as NVML spells it, without "GPU-"
};

}  // namespace kernmark
