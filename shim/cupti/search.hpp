#pragma once

#include <string>
#include <vector>

namespace kernmark::recording {

// Where a CUPTI may be that suits this process and a driver for CUDA `driver_release` (12, 13), best first.
// A name without a folder is for the loader to find. KERNMARK_CUPTI, if set, is the only one.
std::vector<std::string> cupti_candidates(int driver_release);

}  // namespace kernmark::recording
