#include "analysis/views/diff.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/views/table.hpp"
#include "analysis/views/tree.hpp"
#include "core/base/wording.hpp"

namespace kernmark {

namespace {

// When each step began on the GPU, in order. The steps are the invocations of the program that takes the most
// time.
std::vector<Time> starts_of_steps(const Profile& profile) {
  using Program = std::pair<std::string_view, std::string_view>;
  const auto program_of = [&](std::size_t index) {
    return Program{view_of(profile.invocations[index].program), view_of(profile.invocations[index].phase)};
  };
  std::vector<Time> starts(profile.invocations.size(), kNever);
  std::vector<Time> times(profile.invocations.size());
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    if (invocation == kNoInvocation) continue;
    starts[invocation] = std::min(starts[invocation], profile.operations[index].start);
    times[invocation] += profile.operations[index].end - profile.operations[index].start;
  }
  std::map<Program, Time> totals;
  for (std::size_t index = 0; index < times.size(); ++index) totals[program_of(index)] += times[index];
  const auto main = std::ranges::max_element(totals, {}, &std::pair<const Program, Time>::second);
  std::vector<Time> steps;
  for (std::size_t index = 0; index < starts.size(); ++index) {
    if (starts[index] != kNever && program_of(index) == main->first) steps.push_back(starts[index]);
  }
  std::ranges::sort(steps);
  return steps;
}

}  // namespace

// Equal for the operations of one run.
std::vector<Comparison::Run> Comparison::runs_of(const Profile& profile) const {
  const std::vector<Time> steps = starts_of_steps(profile);
  const bool shows_ranges = grouping_.has(Part::range) || grouping_.has(Part::scope);
  std::vector<Run> runs;
  runs.reserve(profile.operations.size());
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const Operation& operation = profile.operations[index];
    const Attribution& attribution = profile.attributions[index];
    if (attribution.invocation != kNoInvocation) {
      runs.emplace_back(RunKind::invocation, attribution.invocation);
    } else if (operation.graph_node != 0 || profile.name_of(operation).kind == OperationKind::whole_graph) {
      runs.emplace_back(RunKind::replay, operation.correlation);
    } else if (attribution.range_run != 0 && shows_ranges) {
      runs.emplace_back(RunKind::range, attribution.range_run);
    } else {
      runs.emplace_back(steps.empty() ? RunKind::process : RunKind::step,
                        std::ranges::upper_bound(steps, operation.start) - steps.begin());
    }
  }
  return runs;
}

void Comparison::add(std::size_t side, const Profile& profile) {
  const std::vector<Run> runs = runs_of(profile);
  std::vector<std::uint32_t> by_run(profile.operations.size());
  std::iota(by_run.begin(), by_run.end(), 0);
  std::sort(by_run.begin(), by_run.end(), [&](auto a, auto b) { return runs[a] < runs[b]; });

  // Only the run that is a whole process goes on in its next period.
  std::erase_if(last_runs_, [&](const auto& last) {
    return !profile.continues || last.second.first != RunKind::process;
  });
  std::unordered_map<std::uint64_t, Side*> sides;  // by context << 32 | name
  for (const std::uint32_t index : by_run) {
    const Operation& operation = profile.operations[index];
    const Attribution& attribution = profile.attributions[index];
    Side*& counts = sides[std::uint64_t{attribution.context} << 32U | operation.name];
    if (!counts)
      counts = &groups_[grouping_.group_of(profile.contexts[attribution.context],
                                           profile.name_of(operation).readable)][side];
    counts->gpu_ns += operation.end - operation.start;
    const auto [last, is_first] = last_runs_.try_emplace(counts, runs[index]);
    if (std::exchange(last->second, runs[index]) != runs[index] || is_first) ++counts->runs;
  }
}

std::vector<Comparison::Change> Comparison::changes() const {
  std::vector<Change> all;
  for (const auto& [group, sides] : groups_) {
    std::string label;
    for (const Frame& frame : grouping_.frames_of(group)) append_item(label, " > ", frame.text->view);
    all.push_back({label.empty() ? std::string(kUnattributed) : label, sides[0], sides[1]});
  }
  std::sort(all.begin(), all.end(), [](const Change& x, const Change& y) {
    return x.delta() != y.delta() ? x.delta() > y.delta() : x.label < y.label;
  });
  return all;
}

void Comparison::print_text(std::ostream& out, std::size_t limit) const {
  const auto time = [](const Side& side) { return side.runs > 0 ? duration_text(side.per_run()) : "-"; };
  const auto section = [&](const char* title, const std::vector<Change>& listed) {
    if (listed.empty()) return;
    std::vector<Cells> rows{{"A", "B", "change", "", title}};
    for (const Change& change : listed) {
      if (limit != 0 && rows.size() > limit) break;
      const std::string sign = change.delta() > 0 ? "+" : "";
      const bool is_in_both = change.a.runs > 0 && change.b.runs > 0;
      rows.push_back({time(change.a), time(change.b), sign + duration_text(change.delta()),
                      is_in_both ? sign + percent_text(change.delta(), change.a.per_run()) : "",
                      change.label.size() > 200 ? shortened(change.label) : change.label});
    }
    print_table(out << '\n', rows);
    if (rows.size() <= listed.size()) out << "and " << listed.size() + 1 - rows.size() << " more\n";
  };

  std::vector<Change> slower;
  std::vector<Change> faster;
  std::vector<Change> added;
  std::vector<Change> removed;
  std::size_t unchanged = 0;
  for (const Change& change : changes()) {
    if (change.a.runs == 0 || change.b.runs == 0) {
      (change.a.runs == 0 ? added : removed).push_back(change);
    } else if (change.delta() != 0) {
      (change.delta() > 0 ? slower : faster).push_back(change);
    } else {
      ++unchanged;
    }
  }
  std::reverse(faster.begin(), faster.end());
  std::reverse(removed.begin(), removed.end());
  out << "GPU time per run of each label: " << slower.size() << " slower, " << faster.size() << " faster, "
      << unchanged << " unchanged, " << added.size() << " only in B, " << removed.size() << " only in A\n";
  section("slower", slower);
  section("faster", faster);
  section("only in B", added);
  section("only in A", removed);
}

void Comparison::print_csv(std::ostream& out) const {
  const auto whole = [](double nanoseconds) { return std::to_string(std::llround(nanoseconds)); };
  out << "label,a_runs,a_ns_per_run,b_runs,b_ns_per_run,change_ns\n";
  for (const Change& change : changes()) {
    print_csv_line(out, {csv_text(change.label), std::to_string(change.a.runs), whole(change.a.per_run()),
                         std::to_string(change.b.runs), whole(change.b.per_run()), whole(change.delta())});
  }
}

void Comparison::print_json(std::ostream& out) const {
  JsonWriter json(out);
  json.list(changes(), [&](const Change& change) {
    json.object([&] {
      json.key("label").text(change.label);
      json.key("a_runs").count(change.a.runs);
      json.key("a_ns_per_run").number(change.a.per_run());
      json.key("b_runs").count(change.b.runs);
      json.key("b_ns_per_run").number(change.b.per_run());
      json.key("change_ns").number(change.delta());
    });
  });
  out << '\n';
}

}  // namespace kernmark
