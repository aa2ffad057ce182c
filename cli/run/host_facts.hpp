#pragma once

#include "cli/monitor/nvml.hpp"
#include "core/formats/manifest.hpp"

namespace kernmark {

// Fills in the host, its GPUs, the driver's version and the clocks. It does not start CUDA.
void describe_host(RankRecord& record, const Nvml& nvml);

}  // namespace kernmark
