#include "analysis/replay/model_builder.hpp"

#include "analysis/replay/dependencies.hpp"
#include "analysis/replay/replay.hpp"

namespace kernmark {
namespace {

// The kinds share these by their time. A replay then takes under a millisecond.
constexpr double kLaunchesInModels = 30'000;
constexpr std::size_t kFewestSteps = 3;
// Of one model, which keeps it to some 30 MB.
constexpr std::size_t kMostNodes = 100'000;
constexpr std::size_t kMostWaits = 2 * kMostNodes;

// Those whose mean is nearest that of all. The middle of a run is furthest from its warm-up and its end, so
// it wins among equals.
std::span<const std::size_t> typical_steps(std::span<const std::size_t> rows, const std::vector<StepRow>& all,
                                           double launches) {
  constexpr double kEqualWithin = 0.01;
  const std::size_t usual = std::max<std::size_t>(all[rows[rows.size() / 2]].launches, 1);
  const std::size_t fewest = std::clamp<std::size_t>(kMostNodes / usual, 1, kFewestSteps);
  const std::size_t count =
      std::min(rows.size(), std::max(fewest, static_cast<std::size_t>(launches) / usual));
  std::vector<double> ns_before{0};
  for (const std::size_t row : rows)
    ns_before.push_back(ns_before.back() + static_cast<double>(all[row].wall()));
  const auto mean_ns = [&](std::size_t first, std::size_t end) {
    return (ns_before[end] - ns_before[first]) / static_cast<double>(end - first);
  };
  const double of_all = std::max(mean_ns(0, rows.size()), 1.0);
  const std::size_t middle = (rows.size() - count + 1) / 2;
  const auto distance = [&](std::size_t first) {
    const double measured = mean_ns(first + (count >= kFewestSteps ? 1 : 0), first + count);
    return std::pair(std::max(std::abs(measured / of_all - 1), kEqualWithin),
                     std::max(first, middle) - std::min(first, middle));
  };
  std::size_t best = middle;
  for (std::size_t first = 0; first + count <= rows.size(); ++first)
    best = distance(first) < distance(best) ? first : best;
  return rows.subspan(best, count);
}

// Nothing if the host was launching. The account blames a wait first, but what the host does after that can
// be mended too.
std::optional<Use> cause_of_delay(const IdleCauses::Part& part, Time gap) {
  if (part.cause == Use::waits_for_launch || part.cause == Use::waits_for_loader) return std::nullopt;
  if (part.cause != Use::after_sync && part.cause != Use::waits_for_pageable_copy) return part.cause;
  if (!part.host) return std::nullopt;
  const Use cause = cause_in_long_gap(part.host->state);
  const Time shortest = cause == Use::waits_for_host_code ? kShortestHostCodeNs : kShortGapNs;
  return gap >= shortest ? std::optional(cause) : std::nullopt;
}

void number_steps(StepModel& model, const std::vector<std::size_t>& of_nodes, const Tables& tables) {
  std::vector<std::size_t> rows = of_nodes;
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  const auto follows = [&](std::size_t index) {
    return index > 0 && index < rows.size() && rows[index] == rows[index - 1] + 1 &&
           !tables.launches.has_periods_of_one_step &&
           tables.steps().rows()[rows[index]].gpu_start == tables.steps().rows()[rows[index - 1]].gpu_end;
  };
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const StepRow& row = tables.steps().rows()[rows[index]];
    const bool leads_in = !follows(index) && follows(index + 1) && follows(index + 2);
    model.steps.push_back({row.number, row.gpu_start, row.gpu_end, 0, !follows(index), !leads_in,
                           tables.steps().batch_of(row)});
    model.measured_steps += leads_in ? 0 : 1;
  }
  for (std::size_t node = 0; node < of_nodes.size(); ++node)
    model.nodes[node].step =
        static_cast<Index>(std::ranges::lower_bound(rows, of_nodes[node]) - rows.begin());
}

void note_host_excess(StepModel& model, double recorded_ns) {
  double on_host = 0;
  for (const StepModel::Call& call : model.calls) on_host += model.is_measured(call) ? call.host_ns : 0;
  model.host_excess_ns = std::max(0.0, on_host - recorded_ns);
}

// What finds no room at one call or node comes off the next.
void take_off(StepModel& model, const ProfilingCost& cost) {
  double on_host = 0;
  std::optional<std::uint32_t> last_number;
  for (StepModel::Call& call : model.calls) {
    if (!call.is_wait()) {
      const StepModel::Node& node = model.nodes[call.node];
      // The calls for other devices have held this one's up too.
      const bool follows = last_number && !model.steps[call.step].begins_series;
      const auto calls = follows ? static_cast<std::int32_t>(node.call_number - *last_number) : 1;
      last_number = node.call_number;
      on_host += std::max(calls, 1) * cost.ns_per_call;
      if (node.is_in_graph())
        on_host += cost.share_of_graph_launch * static_cast<double>(call.end - call.start);
    }
    const double taken = std::min(on_host, call.launching_ns);
    on_host -= taken;
    call.host_ns -= taken;
    call.launching_ns -= taken;
  }
  double on_gpu = 0;
  for (StepModel::Node& node : model.nodes) {
    if (node.graph_node == 0) continue;
    on_gpu = (node.starts_call ? 0 : on_gpu) + cost.ns_per_graph_node;
    const double taken = std::clamp<double>(node.gap_ns, 0, on_gpu);
    on_gpu -= taken;
    node.gap_ns -= static_cast<float>(taken);
  }
}

}  // namespace

ModelBuilder::ModelBuilder(const Tables& tables)
    : tables_(tables), is_modelled_(tables.steps().rows().size()) {
  const std::vector<StepRow>& rows = tables.steps().rows();
  std::map<std::uint16_t, std::pair<std::vector<std::size_t>, double>> by_kind;
  double all_ns = 1;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!tables.is_in_mean(rows[row])) continue;
    auto& [its_rows, ns] = by_kind[rows[row].kind];
    its_rows.push_back(row);
    ns += static_cast<double>(rows[row].wall());
    all_ns += static_cast<double>(rows[row].wall());
  }
  for (const auto& [kind, steps] : by_kind) {
    for (const std::size_t row : typical_steps(steps.first, rows, kLaunchesInModels * steps.second / all_ns))
      is_modelled_[row] = true;
  }
  for (auto waits = tables.launches.waits.read(); waits.get() && waits_.size() < kMostWaits;
       waits.advance()) {
    // A wait at the end of one step holds up the next.
    const std::size_t row = tables.steps().index_at(waits.get()->start);
    if (is_modelled_[row] || (row + 1 < rows.size() && is_modelled_[row + 1])) waits_.push_back(*waits.get());
  }
}

void ModelBuilder::add(const Launch& launch, Use use, std::span<const IdleCauses::Part> gap) {
  const std::size_t row = tables_.steps().index_at(launch.call_start);
  if (!is_modelled_[row]) return;
  auto& [model, rows, left_out] = collected_[{tables_.steps().rows()[row].kind, launch.device}];
  if (model.nodes.size() == kMostNodes) {
    ++left_out;
    return;
  }
  model.nodes.push_back({launch, use});
  rows.push_back(row);
  for (const IdleCauses::Part& part : gap) {
    if (part.cause == Use::between_launches || part.end <= part.start) continue;
    model.gaps.push_back({part.start, part.end, part.cause, part.where});
    if (const std::optional<Use> cause = cause_of_delay(part, gap.back().end - gap.front().start))
      model.delays.push_back({part.start, part.end, *cause, part.where});
  }
}

StepModel ModelBuilder::take(std::uint16_t kind, std::uint32_t device, const ProfilingCost& cost) {
  auto [model, rows, left_out] = std::move(collected_[{kind, device}]);
  if (model.nodes.empty()) return {};
  number_steps(model, rows, tables_);
  if (left_out > 0) {
    StepModel::Step& last = model.steps.back();
    last.gpu_end = std::clamp(model.nodes.back().end, last.gpu_start, last.gpu_end);
    const auto kept = static_cast<double>(std::ranges::count(rows, rows.back()));
    model.measured_steps -= 1 - kept / std::max<double>(kept, tables_.steps().rows()[rows.back()].launches);
  }
  find_dependencies(model, waits_, tables_.launches.usual_call_ns);
  double recorded_ns = 0;
  for (const StepModel::Step& step : model.steps)
    recorded_ns += step.is_measured ? static_cast<double>(step.gpu_end - step.gpu_start) : 0;
  note_host_excess(model, recorded_ns);
  model.recorded_ns = recorded_ns / model.measured_steps;
  model.replayed_ns = Edit(model).step_ns();
  take_off(model, cost);
  return std::move(model);
}

}  // namespace kernmark
