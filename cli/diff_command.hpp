#pragma once

#include "cli/report_command.hpp"

namespace kernmark {

struct DiffRequest : ReportRequest {
  // The runs of B. Without them, the request's two traces are A and B.
  std::vector<std::string> runs_of_b;
  // In percent.
  std::optional<double> gate;
  std::optional<double> memory_gate;
};

// `kernmark diff`. Gives the exit status.
int diff(const DiffRequest& request);

}  // namespace kernmark
