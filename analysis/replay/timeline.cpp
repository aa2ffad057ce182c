#include "analysis/replay/timeline.hpp"

#include <algorithm>

namespace kernmark {
namespace {

// It ends there, which keeps a page to about a megabyte.
constexpr std::size_t kMostSpans = 20'000;
constexpr std::array<std::string_view, 4> kCallNames{"launch", "sync", "pageable_copy", "back_pressure"};

}  // namespace

Timeline Timeline::of(const StepModel& model, const KernelRates& rates) {
  std::vector<StepModel::Step> steps = model.steps;
  std::erase_if(steps, [](const StepModel::Step& step) { return !step.is_measured; });
  if (steps.empty()) return {};
  std::ranges::stable_sort(steps, {},
                           [](const StepModel::Step& step) { return step.gpu_end - step.gpu_start; });
  const StepModel::Step& step = steps[(steps.size() - 1) / 2];
  Timeline timeline{step.number, step.gpu_end - step.gpu_start};
  const auto add = [&](std::vector<Span>& spans, Span span) {
    span.start = std::max<Time>(span.start - step.gpu_start, 0);
    span.end = std::min(span.end - step.gpu_start, timeline.ns);
    if (span.start < span.end) spans.push_back(span);
  };
  const auto name_of = [](Use use) { return kUseNames.at(static_cast<std::size_t>(use)); };
  for (const StepModel::Node& node : model.nodes) {
    if (timeline.gpu.size() == kMostSpans) timeline.ns = std::min(timeline.ns, node.start - step.gpu_start);
    add(timeline.gpu,
        {node.start, node.end, name_of(node.use), Where::of(node), node.stream, rates.of(node)});
  }
  for (const StepModel::Stretch& gap : model.gaps)
    add(timeline.gaps, {gap.start, gap.end, name_of(gap.cause), gap.where});
  for (const StepModel::Stretch& delay : model.delays)
    add(timeline.host, {delay.start, delay.end, name_of(delay.cause), delay.where});
  for (const StepModel::Call& call : model.calls)
    add(timeline.host,
        {call.start, call.end, kCallNames.at(static_cast<std::size_t>(call.kind)), call.where});
  return timeline;
}

}  // namespace kernmark
