// The phases that mean something to kernmark itself. A map may use any other word too.
#pragma once

#include <string_view>

namespace kernmark::phases {

inline constexpr std::string_view kInput = "input";
inline constexpr std::string_view kForward = "forward";
inline constexpr std::string_view kBackward = "backward";
inline constexpr std::string_view kRecompute = "recompute";
inline constexpr std::string_view kInference = "inference";
inline constexpr std::string_view kSampling = "sampling";
inline constexpr std::string_view kOptimizer = "optimizer";
inline constexpr std::string_view kCommunication = "communication";
inline constexpr std::string_view kAutotune = "autotune";

}  // namespace kernmark::phases
