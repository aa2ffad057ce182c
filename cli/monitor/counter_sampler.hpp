#pragma once

#include <string>

namespace kernmark {

// The hidden command that GpuMonitor starts, with these arguments.
inline constexpr const char* kSamplerCommand = "sample-counters";

// Samples the first visible GPU in bursts while it is busy, until standard input ends. False, with a
// message, if it cannot.
bool sample_counters(const std::string& uuid, const std::string& cupti, const std::string& stem);

}  // namespace kernmark
