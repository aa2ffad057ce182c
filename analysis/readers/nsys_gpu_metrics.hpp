#pragma once

#include "analysis/readers/sqlite.hpp"
#include "analysis/trace/trace.hpp"

namespace kernmark {

// nsys rounds each rate up to a whole percent of its peak. The samples take the middle, and are off by up to
// this share of the peak.
inline constexpr double kRoundingOfGpuMetrics = 0.005;

// Gives each process the samples of `nsys profile --gpu-metrics-devices`. `gpus` are by nsys's own ids.
void add_gpu_metrics(const Database& database, const std::map<std::uint32_t, Gpu>& gpus, Trace& trace);

}  // namespace kernmark
