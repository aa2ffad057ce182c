#include "analysis/attribution/range_sweep.hpp"

#include <algorithm>

#include "core/map/parser.hpp"

namespace kernmark {
namespace {

bool is_mark(const HostEvent& event) { return event.kind >= EventKind::launch_mark; }

}  // namespace

void sort_events(ProcessTrace& process) {
  const auto outer_first = [](const HostEvent& a, const HostEvent& b) {
    return std::tie(a.thread, a.start, b.end) < std::tie(b.thread, b.start, a.end);
  };
  for (HostEvent& range : process.process_ranges) range.thread = 0;
  for (std::vector<HostEvent>* events : {&process.events, &process.process_ranges}) {
    if (!std::is_sorted(events->begin(), events->end(), outer_first))
      std::stable_sort(events->begin(), events->end(), outer_first);
  }
}

void RangeSweep::advance(std::uint32_t thread, Time moment) {
  if (std::exchange(thread_, thread) != thread) {
    open_.clear();
    last_site_runs_.clear();
    process_ranges_ = all_process_ranges_;
    last_graph_mark_ = nullptr;
  }
  std::erase_if(open_, [&](const OpenRange& range) { return range.event->end <= moment; });
  const auto begin_process_ranges = [&](Time until) {
    for (; !process_ranges_.empty() && process_ranges_[0].start <= until;
         process_ranges_ = process_ranges_.subspan(1))
      begin(process_ranges_[0], moment);
  };
  for (; !events_.empty() && std::tie(events_[0].thread, events_[0].start) <= std::tie(thread, moment);
       events_ = events_.subspan(1)) {
    const HostEvent& event = events_[0];
    if (event.thread != thread) continue;
    if (is_mark(event)) {
      apply_mark(event);
    } else {
      begin_process_ranges(event.start);
      begin(*(previous_range_ = &event), moment);
    }
  }
  begin_process_ranges(moment);
}

void RangeSweep::begin(const HostEvent& event, Time moment) {
  if (event.kind == EventKind::buffer) site_run_before_ = std::exchange(last_site_runs_[event.text], &event);
  if (event.end <= moment) return;
  if (event.kind == EventKind::application_range) make_room_for(event);
  open_.push_back({&event});
}

// Ranges that a program never closes must not hide the inner ones, or make each launch cost more than the
// last.
void RangeSweep::make_room_for(const HostEvent& application_range) {
  const auto is_application = [](const OpenRange& range) {
    return range.event->kind == EventKind::application_range;
  };
  // A loop that forgets its pop opens the same range again and again.
  if (!open_.empty() && is_application(open_.back()) && open_.back().event->text == application_range.text &&
      open_.back().event->end == kNever && application_range.end == kNever)
    open_.pop_back();
  if (open_.size() < kMaxScopeDepth) return;
  // Many go at once, from the middle, so that the launches that follow share the rest of their path.
  const auto middle = open_.begin() + kMaxScopeDepth / 4;
  const auto inner = open_.begin() + kMaxScopeDepth / 2;
  const auto kept_end = std::remove_if(middle, inner, is_application);
  has_left_out_ranges_ = has_left_out_ranges_ || kept_end != inner;
  open_.erase(kept_end, inner);
}

void RangeSweep::apply_mark(const HostEvent& mark) {
  if (mark.kind == EventKind::graph_mark) last_graph_mark_ = &mark;
  // The others follow their range's push at once.
  if (mark.kind < EventKind::flops_mark || !previous_range_ || previous_range_->thread != mark.thread) return;
  const bool resumes_site =
      mark.kind == EventKind::run_mark && previous_range_->kind == EventKind::buffer && site_run_before_;
  if (resumes_site) last_site_runs_[previous_range_->text] = site_run_before_;
  if (open_.empty() || open_.back().event != previous_range_) return;
  OpenRange& range = open_.back();
  if (resumes_site) range.first_part = site_run_before_;
  if (mark.kind == EventKind::run_mark) range.run = mark.payload;
  if (mark.kind == EventKind::flops_mark) range.work.flops = static_cast<double>(mark.payload);
  if (mark.kind == EventKind::bytes_mark) range.work.bytes = static_cast<double>(mark.payload);
}

RangesAtLaunch RangeSweep::during(const ApiCall& call) {
  advance(call.thread, call.start);
  // The shim pushes or marks last of all before it calls the driver, so that is the launch's moment.
  Time moment = call.start;
  for (const HostEvent& event : events_) {
    if (event.thread != call.thread || event.start >= call.end) break;
    if (event.kind != EventKind::application_range) moment = event.start;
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

RangesAtLaunch RangeSweep::describe(Time application_ranges_end_before) const {
  RangesAtLaunch found;
  Label& label = found.context.label;
  for (const auto& [range, work, first_part, run] : open_) {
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
        found.innermost_scope = range;
        if (!work.empty()) {
          found.declared_scopes.push_back(
              {run != 0 ? run | kNumberedByCaller : reinterpret_cast<std::uintptr_t>(range),
               depth_of(label.scope), work});
        }
        break;
      case EventKind::buffer:
        found.buffer = first_part;
        label.buffer = range->text;
        break;
      case EventKind::application_range:
        found.innermost_application_range = range;
        if (range->end <= application_ranges_end_before)
          found.context.application_ranges = pool_.child(found.context.application_ranges, range->text);
        break;
      default:
        break;
    }
  }
  return found;
}

}  // namespace kernmark
