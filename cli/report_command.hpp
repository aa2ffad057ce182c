#pragma once

#include "analysis/attribution/sources.hpp"
#include "analysis/views/formats.hpp"

namespace kernmark {

struct ReportRequest {
  Sources sources;
  Format format = report_formats().front();
  std::string output = "-";
  Grouping::Options grouping;
  TreeLimits limits;
  bool lists_invocations = false;
};

// `kernmark report`. Throws for bad input.
void report(const ReportRequest& request);

// `kernmark diff`: the request's two traces are A and B.
void diff(const ReportRequest& request);

}  // namespace kernmark
