#include "analysis/steps/step_table.hpp"

#include <algorithm>
#include <utility>

#include "analysis/steps/engine_steps.hpp"
#include "analysis/steps/step_roles.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

constexpr Time kBeforeAll = std::numeric_limits<Time>::min();

bool is_generated(const Launch& launch) {
  const std::string_view op = view_of(launch.op());
  const std::string_view kernel = launch.name->readable->view;
  if (kernel.starts_with("triton_") ||
      (op.find(" = ") != std::string_view::npos && kernel.find("fusion") != std::string_view::npos))
    return true;
  return view_of(innermost_name(launch.frame, FrameKind::phase)) == phases::kAutotune;
}

// The end of the step before was not recorded. A step takes as long as the host took for it, or as the GPU
// took from its first launch on, if the host was ahead.
Time start_after_pause(const StepRow& step, const LaunchTable& table) {
  const StepMark* mark = mark_of(table, step.number);
  if (!mark || mark->end == kNever) return step.gpu_start;
  const Time on_host = mark->end - std::max(mark->start, step.host_start);
  return std::min(step.gpu_start, step.gpu_end - on_host);
}

}  // namespace

StepTable::StepTable(const LaunchTable& table) : table_(table) {
  {
    const Outline outline(table);
    const Cuts cuts = is_of_engine(table) ? cut_at_engine_steps(outline, table) : cut_into_steps(outline);
    StepKinds sorted = sort_into_kinds(outline, cuts.list);
    if (cuts.source == StepSource::engine) sorted = sort_into_phases(sorted, cuts, table);
    source_ = cuts.source;
    kinds_ = std::move(sorted.kinds);
    rows_.reserve(cuts.list.size());
    for (const Cut& cut : cuts.list) {
      rows_.push_back({.number = cut.number,
                       .host_start = cut.time,
                       .kind = static_cast<std::uint16_t>(sorted.of_step[rows_.size()]),
                       .role = cut.loop == Cut::Loop::none ? StepRole::ending : StepRole::steady,
                       .is_in_main_loop = cut.loop == Cut::Loop::main});
    }
  }
  measure(table);
  if (source_ == StepSource::engine) {
    assign_engine_roles(rows_, table.pauses);
  } else {
    set_prefills_apart(rows_, kinds_);
    assign_roles(rows_, table.pauses);
  }
}

std::optional<Batch> StepTable::batch_of(const StepRow& step) const {
  const StepMark* mark = source_ == StepSource::engine ? mark_of(table_, step.number) : nullptr;
  return mark ? Batch::in_name(view_of(mark->name)) : std::nullopt;
}

std::size_t StepTable::index_at(Time on_host) const {
  const std::size_t next = last_index_ + 1;
  if (rows_[last_index_].host_start <= on_host && (next == rows_.size() || on_host < rows_[next].host_start))
    return last_index_;
  return last_index_ = std::ranges::upper_bound(rows_, on_host, {}, &StepRow::host_start) - rows_.begin() - 1;
}

void StepTable::measure(const LaunchTable& table) {
  rows_.front().host_start = kBeforeAll;
  struct History {
    std::size_t first_step;
    std::size_t last_step;
    Time ns_in_last = 0;
  };
  boost::unordered_flat_map<std::pair<const OperationName*, SiteId>, History> histories;
  Time end = kNever;
  table.for_each([&](const Launch& launch) {
    const std::size_t index = index_at(launch.call_start);
    StepRow& step = rows_[index];
    end = std::min(end, launch.start);
    if (step.launches == 0) step.gpu_start = launch.start;
    step.calls += launch.starts_call ? 1 : 0;
    step.gpu_end = step.launches++ == 0 ? launch.end : std::max(step.gpu_end, launch.end);
    step.gpu_ns += launch.duration();
    const auto [known, is_new] =
        histories.try_emplace({launch.name, launch.site ? launch.site->id : 0}, History{index, index});
    History& history = known->second;
    if (history.last_step + 1 == index)
      rows_[history.last_step].ns_in_kernels_of_next += static_cast<float>(history.ns_in_last);
    if (history.last_step != index) history = {history.first_step, index};
    history.ns_in_last += launch.duration();
    if (launch.name->kind != OperationKind::kernel) return;
    step.has_new_kernel = step.has_new_kernel || is_new;
    step.has_new_compiled_kernel = step.has_new_compiled_kernel || (is_new && is_generated(launch));
    if (history.first_step + 1 == index) rows_[history.first_step].has_lasting_new_kernel = true;
  });
  std::erase_if(rows_, [](const StepRow& step) { return step.launches == 0; });
  if (rows_.empty()) rows_.emplace_back();
  rows_.front().host_start = kBeforeAll;
  last_index_ = 0;
  if (table.has_periods_of_one_step) end = kBeforeAll;
  for (StepRow& step : rows_) {
    step.gpu_start = table.has_periods_of_one_step   ? std::max(end, start_after_pause(step, table))
                     : source_ == StepSource::engine ? start_of_engine_step(step, end, table)
                                                     : end;
    step.gpu_end = end = std::max(end, step.gpu_end);
  }
}

}  // namespace kernmark
