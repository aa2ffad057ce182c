#include "cli/diff_command.hpp"

#include "analysis/readers/open.hpp"
#include "analysis/system/output.hpp"
#include "analysis/system/progress.hpp"
#include "analysis/views/diff_formats.hpp"

namespace kernmark {
namespace {

constexpr int kBeyondGate = 3;
constexpr int kCannotTell = 4;

std::array<std::vector<std::string>, 2> runs_of(const DiffRequest& request) {
  const std::vector<std::string>& given = request.sources.traces;
  const std::array named = request.runs_of_b.empty()
                               ? std::array{std::vector{given[0]}, std::vector{given[1]}}
                               : std::array{given, request.runs_of_b};
  std::array<std::vector<std::string>, 2> runs;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    for (const std::string& path : named[side])
      std::ranges::copy(runs_at(path), std::back_inserter(runs[side]));
  }
  return runs;
}

int judge_time(const Diff& found) {
  if (found.judgement.verdict == Verdict::no_slower) return 0;
  const bool is_slower = found.judgement.verdict == Verdict::slower;
  warn(is_slower ? headline_of(found) + "; that is more than --gate allows"
                 : "--gate cannot tell whether B is slower: " + why_it_cannot_be_told(found));
  return is_slower ? kBeyondGate : kCannotTell;
}

int judge_memory(const Diff& found, double percent) {
  if (!found.peak_bytes) {
    warn("--gate-memory cannot tell whether B needs more: a run has no memory profile");
    return kCannotTell;
  }
  const auto [a, b] = *found.peak_bytes;
  if (b <= a * (1 + percent / 100)) return 0;
  warn("Memory peaks at " + size_text(static_cast<Bytes>(a)) + " in A and " +
       size_text(static_cast<Bytes>(b)) + " in B; that is more than --gate-memory allows");
  return kBeyondGate;
}

}  // namespace

int diff(const DiffRequest& request) {
  const std::string_view format = request.format.name;
  if (request.format.name_if_binary) throw std::runtime_error("a diff is printed as tree, csv, json or html");
  const std::array runs = runs_of(request);
  Sources sources = request.sources;
  sources.traces = runs[0];
  sources.traces.insert(sources.traces.end(), runs[1].begin(), runs[1].end());
  Output output(request.output, sources.files());
  TextPool pool;
  Grouping::Options options = request.grouping;
  options.always_shows_kernels = false;
  Grouping grouping(options, pool);
  std::array<std::deque<DiffRun>, 2> sides;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const std::string& run : runs[side]) {
      sources.traces = {run};
      read_tables(sources, request.steps.value_or(StepChoice::steady()), pool,
                  {&sides[side].emplace_back(grouping)});
    }
  }
  Diff found(sides, grouping, request.gate.value_or(0));
  found.has_chosen_steps = request.steps.has_value();
  if (format == "tree") {
    print_diff(output.stream(), found, request.limits.children);
  } else {
    (format == "csv"    ? print_diff_csv
     : format == "json" ? print_diff_json
                        : print_diff_html)(output.stream(), found);
  }
  output.finish();
  const int of_time = request.gate ? judge_time(found) : 0;
  const int of_memory = request.memory_gate ? judge_memory(found, *request.memory_gate) : 0;
  return of_time == kBeyondGate || of_memory == 0 ? of_time : of_memory;
}

}  // namespace kernmark
