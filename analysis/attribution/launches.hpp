#pragma once

#include "analysis/readers/trace.hpp"

namespace kernmark {

// An API call, and the operations that came of it: one, or a graph's, by node number.
struct Launch {
  ApiCall call;
  std::uint32_t first_operation;
  std::uint32_t operation_count;
};

// In order of thread, then time. Reorders the operations, and uses up the calls.
std::vector<Launch> pair_calls_with_operations(ProcessTrace& process);

}  // namespace kernmark
