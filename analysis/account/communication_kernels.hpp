#pragma once

#include "analysis/trace/records.hpp"

namespace kernmark {

// Whether the kernel moves data between devices. Other launches in the phase `communication` are copies or
// compute.
bool is_collective(const OperationName& name);

}  // namespace kernmark
