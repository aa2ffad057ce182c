#pragma once

#include "core/formats/manifest.hpp"

namespace kernmark {

// Fills in the host, its GPUs, the driver's version and the clocks. It does not start CUDA.
void describe_host(RankRecord& record);

}  // namespace kernmark
