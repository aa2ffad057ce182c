#pragma once

#include "analysis/attribution/profiles.hpp"
#include "analysis/views/tree.hpp"

namespace kernmark {

enum class Format : std::uint8_t { tree, csv, json, perfetto, html };

struct ReportRequest {
  ProfileSources sources;
  Format format = Format::tree;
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
