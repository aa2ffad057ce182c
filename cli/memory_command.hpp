#pragma once

#include "analysis/attribution/sources.hpp"

namespace kernmark {

struct MemoryReportRequest {
  Sources sources;
  std::string format = "text";
  std::string output = "-";
};

// `kernmark memory`. Throws for bad input.
void report_memory(const MemoryReportRequest& request);

}  // namespace kernmark
