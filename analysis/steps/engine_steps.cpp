#include "analysis/steps/engine_steps.hpp"

#include <algorithm>
#include <map>

namespace kernmark {
namespace {

// A busy engine's next range begins within microseconds of the last one's end.
constexpr Time kShortestIdlingNs = 100'000;

// Null unless the engine has idled between that one and this.
const StepMark* before_idling(const LaunchTable& table, const StepMark* mark) {
  if (!mark || mark == table.step_marks.data()) return nullptr;
  const StepMark& before = *(mark - 1);
  return before.number + 1 == mark->number && before.end <= mark->start - kShortestIdlingNs ? &before
                                                                                            : nullptr;
}

}  // namespace

bool is_of_engine(const LaunchTable& table) {
  return !table.step_marks.empty() && Batch::in_name(view_of(table.step_marks.back().name));
}

const StepMark* mark_of(const LaunchTable& table, std::uint64_t number) {
  const auto found = std::ranges::lower_bound(table.step_marks, number, {}, &StepMark::number);
  return found != table.step_marks.end() && found->number == number ? &*found : nullptr;
}

Cuts cut_at_engine_steps(const Outline& outline, const LaunchTable& table) {
  const std::optional<std::uint32_t> symbol = outline.mark();
  if (!symbol) return {StepSource::none, {{.number = 1}}};
  const std::vector<Position> positions = outline.positions_of(*symbol, outline.whole());
  Cuts cuts{StepSource::engine};
  for (const Outline::Occurrence& start : outline.occurrences_at(positions)) {
    const StepMark* before = before_idling(table, mark_of(table, start.number));
    const Time time =
        before && !cuts.list.empty() ? std::max(before->end, cuts.list.back().time) : start.time;
    cuts.list.push_back(
        {cuts.list.empty() ? 0 : positions[cuts.list.size()], Cut::Loop::main, time, start.number});
  }
  return cuts;
}

StepKinds sort_into_phases(const StepKinds& by_content, const Cuts& cuts, const LaunchTable& table) {
  std::vector<std::optional<Batch::Phase>> phases;
  std::map<std::optional<Batch::Phase>, std::map<std::uint32_t, std::size_t>> counts;
  for (const Cut& cut : cuts.list) {
    const StepMark* mark = mark_of(table, cut.number);
    const std::optional<Batch> batch = Batch::in_name(view_of(mark ? mark->name : nullptr));
    phases.push_back(batch ? std::optional(batch->phase) : std::nullopt);
    ++counts[phases.back()][by_content.of_step[phases.size() - 1]];
  }
  StepKinds sorted;
  for (const auto& [phase, by_kind] : counts) {
    const auto commonest =
        std::ranges::max_element(by_kind, {}, [](const auto& each) { return each.second; });
    sorted.kinds.push_back({.content = by_content.kinds[commonest->first].content, .phase = phase});
  }
  for (const auto& phase : phases)
    sorted.of_step.push_back(static_cast<std::uint32_t>(std::distance(counts.begin(), counts.find(phase))));
  return sorted;
}

Time start_of_engine_step(const StepRow& step, Time end_of_last, const LaunchTable& table) {
  const StepMark* mark = mark_of(table, step.number);
  // The first step follows the start-up.
  const bool has_idled = mark && (mark->number == 1 || before_idling(table, mark));
  return has_idled ? std::max(end_of_last, std::min(mark->start, step.gpu_start)) : end_of_last;
}

}  // namespace kernmark
