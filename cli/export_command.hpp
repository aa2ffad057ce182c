#pragma once

#include "analysis/attribution/sources.hpp"

namespace kernmark {

struct ExportRequest {
  Sources sources;
  std::string output;
};

// `kernmark export`. Throws for bad input.
void export_launches(const ExportRequest& request);

}  // namespace kernmark
