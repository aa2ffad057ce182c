#include "attribution/range_sweep.hpp"

#include <algorithm>

#include "map/parser.hpp"

namespace kernmark {
namespace {

bool is_mark(const HostEvent& event) { return event.kind >= EventKind::launch_mark; }

}  // namespace

void sort_events(std::vector<HostEvent>& events) {
  const auto outer_first = [](const HostEvent& a, const HostEvent& b) {
    return std::tie(a.thread, a.start, b.end) < std::tie(b.thread, b.start, a.end);
  };
  if (!std::is_sorted(events.begin(), events.end(), outer_first))
    std::stable_sort(events.begin(), events.end(), outer_first);
}

void RangeSweep::advance(std::uint32_t thread, Time moment) {
  if (std::exchange(thread_, thread) != thread) {
    open_.clear();
    last_graph_mark_ = nullptr;
  }
  for (; !events_.empty() && std::tie(events_[0].thread, events_[0].start) <= std::tie(thread, moment);
       events_ = events_.subspan(1)) {
    const HostEvent& event = events_[0];
    if (event.thread != thread) continue;
    if (!is_mark(event)) previous_range_ = &event;
    if (event.kind == EventKind::graph_mark) last_graph_mark_ = &event;
    // Ranges that a program never closes must not make each launch cost more than the last.
    const bool has_room = event.kind != EventKind::own_range || open_.size() < kMaxScopeDepth;
    if (!is_mark(event) && event.end > moment && has_room) open_.push_back({&event});
    // These follow their scope's push at once.
    if (event.kind >= EventKind::flops_mark && !open_.empty() && open_.back().event == previous_range_) {
      (event.kind == EventKind::flops_mark ? open_.back().work.flops : open_.back().work.bytes) =
          static_cast<double>(event.payload);
    }
  }
  std::erase_if(open_, [&](const OpenRange& range) { return range.event->end <= moment; });
}

RangesAtLaunch RangeSweep::during(const ApiCall& call) {
  advance(call.thread, call.start);
  // The shim pushes or marks last of all before it calls the driver, so that is the launch's moment.
  Time moment = call.start;
  for (const HostEvent& event : events_) {
    if (event.thread != call.thread || event.start >= call.end) break;
    if (event.kind != EventKind::own_range) moment = event.start;
  }
  if (moment != call.start) advance(call.thread, moment);
  RangesAtLaunch found = describe(kNever);
  if (const HostEvent* mark = std::exchange(last_graph_mark_, nullptr)) found.node_table = mark->payload;
  return found;
}

Context RangeSweep::at(std::uint32_t thread, Time moment, Time before) {
  advance(thread, moment);
  return describe(before).context;
}

RangesAtLaunch RangeSweep::describe(Time own_ranges_end_before) const {
  RangesAtLaunch found;
  Label& label = found.context.label;
  for (const auto& [range, work] : open_) {
    switch (range->kind) {
      case EventKind::program:
        found.program = range;
        label.program = range->text;
        break;
      case EventKind::phase:
        label.phase = range->text;
        break;
      case EventKind::scope:
        label.scope = pool_.child(label.scope, range->text);
        if (!work.empty())
          found.declared_scopes.push_back(
              {reinterpret_cast<std::uintptr_t>(range), depth_of(label.scope), work});
        break;
      case EventKind::buffer:
        found.buffer = range;
        label.buffer = range->text;
        break;
      case EventKind::own_range:
        if (range->end <= own_ranges_end_before)
          found.context.own_ranges = pool_.child(found.context.own_ranges, range->text);
        break;
      default:
        break;
    }
  }
  return found;
}

}  // namespace kernmark
