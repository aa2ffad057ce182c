// What a fuzzer does with a trace that a reader has accepted.
#pragma once

#include <cstdlib>
#include <sstream>

#include "analysis/attribution/attributor.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/invocations.hpp"
#include "analysis/views/perfetto.hpp"
#include "analysis/views/summary_formats.hpp"

namespace kernmark {

inline void report(const LaunchTable& table, TextPool& pool) {
  std::ostringstream out;
  const Tables tables(table, std::nullopt);
  Grouping grouping({}, pool);
  Summary summary(grouping);
  summary.add(tables);
  if (summary.total().launches != table.size()) std::abort();
  print_tree(out, summary, {});
  print_json(out, summary);
  InvocationTable invocations;
  invocations.add(tables);
  invocations.print_csv(out);
  PerfettoWriter(out, grouping).add(tables);
  const Tables steady(table, StepChoice::steady());
  Explanation explanation(Explanation::Extent::findings_and_timelines);
  explanation.add(steady);
  explanation.finish();
  print_explanation(out, explanation);
  print_explanation_json(out, explanation);
}

// Aborts if a finished operation is lost on the way.
template <class Read>
void report_all(Read read) {
  TextPool pool;
  try {
    ReadContext context{pool, true};
    const Trace trace = read(context);
    ReportMaps no_maps({}, pool);
    AttributionProblems problems;
    for (const auto& [id, process] : trace.processes) {
      SymbolFiles symbols({});
      RangeNames range_names(pool, true);
      Attributor attributor({}, {}, context, symbols, range_names);
      attributor.add(process, trace, no_maps, Matching::always, problems);
      const LaunchTable& table = *attributor.finish();
      const std::uint64_t finished = process.overview().operations - process.overview().unfinished_operations;
      if (table.size() != finished && !trace.notes_of(0).end_of_steps) std::abort();
      if (table.size() > 0) report(table, pool);
    }
  } catch (const TraceError&) {
    return;
  }
}

}  // namespace kernmark
