#include "cli/report_command.hpp"

#include "analysis/system/output.hpp"
#include "analysis/views/invocations.hpp"
#include "analysis/views/perfetto.hpp"
#include "analysis/views/summary_formats.hpp"

namespace kernmark {
namespace {

void report_invocations(const ReportRequest& request, TextPool& pool, std::ostream& out) {
  if (request.format > Format::json)
    throw std::runtime_error("--invocations is printed as tree, csv or json");
  InvocationTable table;
  for_each_profile(request.sources, pool, [&](const Profile& profile) { table.add(profile); });
  if (table.empty())
    throw std::runtime_error(
        "no launch belongs to a program, so there are no invocations; give a map with --map");
  if (request.format == Format::tree) table.print_text(out);
  if (request.format == Format::csv) table.print_csv(out);
  if (request.format == Format::json) table.print_json(out);
}

void report_summary(const ReportRequest& request, Grouping& grouping, TextPool& pool, std::ostream& out) {
  Summary summary(grouping);
  for_each_profile(request.sources, pool, [&](const Profile& profile) { summary.add(profile); });
  if (request.format == Format::tree) print_tree(out, summary, request.limits);
  if (request.format == Format::csv) print_csv(out, summary);
  if (request.format == Format::json) print_json(out, summary);
  if (request.format == Format::html) print_flame_graph(out, summary, request.limits);
}

}  // namespace

void report(const ReportRequest& request) {
  Output output(request.output, request.sources.files());
  TextPool pool;
  Grouping::Options options = request.grouping;
  options.always_shows_kernels = request.format != Format::tree;
  Grouping grouping(options, pool);
  if (request.lists_invocations) {
    report_invocations(request, pool, output.stream());
  } else if (request.format == Format::perfetto) {
    if (output.is_terminal()) throw std::runtime_error("a Perfetto trace is binary; name a file with -o");
    PerfettoWriter writer(output.stream(), grouping);
    for_each_profile(request.sources, pool, [&](const Profile& profile) { writer.add(profile); });
  } else {
    report_summary(request, grouping, pool, output.stream());
  }
  output.finish();
}

}  // namespace kernmark
