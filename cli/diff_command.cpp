#include "analysis/system/output.hpp"
#include "cli/report_command.hpp"

namespace kernmark {

void diff(const ReportRequest& request) {
  if (!request.format.diff) throw std::runtime_error("a diff is printed as tree, csv or json");
  Output output(request.output, request.sources.files());
  TextPool pool;
  Grouping::Options options = request.grouping;
  options.always_shows_kernels = false;
  Grouping grouping(options, pool);
  Comparison comparison(grouping);
  for (const std::string& side : request.sources.traces) {
    Sources sources = request.sources;
    sources.traces = {side};
    read_launches(sources, pool, comparison);
  }
  request.format.diff(comparison, {output.stream(), grouping, request.limits});
  output.finish();
}

}  // namespace kernmark
