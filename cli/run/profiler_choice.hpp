#pragma once

#include <array>

#include "cli/run/request.hpp"

namespace kernmark {

// The driver and NVTX each load one tool.
inline constexpr std::array kInjectionVariables{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

enum class Profiler { none, nsys, cupti };

// Throws if the options rule one another out, or need an nsys that is missing.
Profiler choose_profiler(const RunRequest& request);

}  // namespace kernmark
