#include "analysis/system/output.hpp"
#include "analysis/views/diff.hpp"
#include "cli/report_command.hpp"

namespace kernmark {

void diff(const ReportRequest& request) {
  if (request.format > Format::json) throw std::runtime_error("a diff is printed as tree, csv or json");
  Output output(request.output, request.sources.files());
  TextPool pool;
  Grouping::Options options = request.grouping;
  options.always_shows_kernels = false;
  Grouping grouping(options, pool);
  Comparison comparison(grouping);
  for (const std::size_t side : {0U, 1U}) {
    ProfileSources sources = request.sources;
    sources.traces = {request.sources.traces.at(side)};
    for_each_profile(sources, pool, [&](const Profile& profile) { comparison.add(side, profile); });
  }
  if (request.format == Format::tree) comparison.print_text(output.stream(), request.limits.children);
  if (request.format == Format::csv) comparison.print_csv(output.stream());
  if (request.format == Format::json) comparison.print_json(output.stream());
  output.finish();
}

}  // namespace kernmark
