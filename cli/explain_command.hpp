#pragma once

#include "analysis/account/peaks.hpp"
#include "analysis/steps/view.hpp"

namespace kernmark {

struct ExplainRequest {
  Sources sources;
  std::optional<StepChoice> steps;
  Peaks peaks;
  std::size_t source_context = 0;
  std::string format = "text";
  std::string output = "-";
};

// `kernmark explain`. Throws for bad input.
void explain(const ExplainRequest& request);

}  // namespace kernmark
