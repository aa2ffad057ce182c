#include "analysis/attribution/attributor.hpp"

#include <algorithm>

#include "analysis/attribution/label_path.hpp"
#include "analysis/system/progress.hpp"

namespace kernmark {
namespace {

constexpr Time kLongestLaunchCostNs = 1'000'000;

bool has_buffers(const ProcessTrace& process, const Trace& trace) {
  const auto has_buffer = [](const Context& context) { return context.label.buffer != nullptr; };
  const auto table_has_buffer = [&](const auto& table) {
    return std::ranges::any_of(table.second, has_buffer, &NodeLabel::context);
  };
  return process.overview().has_buffers || std::ranges::any_of(trace.contexts, has_buffer) ||
         std::ranges::any_of(trace.node_tables, table_has_buffer);
}

}  // namespace

void Attributor::begin_period(const ProcessTrace& process, const Trace& trace, ReportMaps& maps,
                              Matching matching) {
  const bool follows_on =
      period_ && trace.period && trace.period->follows_on && trace.period->number == period_->number + 1;
  const ProcessNotes notes = trace.notes_of(table_.process.id);
  table_.has_periods_of_one_step = notes.has_periods_of_one_step;
  if (period_ && trace.period && !follows_on && !notes.has_periods_of_one_step)
    table_.pauses.push_back(trace.period->start);
  table_.process.trace_maker = trace.maker;
  table_.process.start_since_1970 = trace.start_since_1970;
  period_ = trace.period;
  contexts_ = trace.contexts;
  table_.process.gpus.insert(process.gpus.begin(), process.gpus.end());
  table_.step_ender = std::max(table_.step_ender, notes.step_ender);
  end_of_steps_ = notes.end_of_steps;
  for (const auto& [id, site] : trace.op_sites) {
    if (is_call_stack(view_of(site.attributes))) {
      stacks_.add(id, site.attributes);
    } else {
      op_sites_.emplace(id, site);
    }
  }
  if (!follows_on) {
    for (auto& [id, thread] : threads_) {
      thread.site_runs = {};
      thread.trips = {};
    }
  }
  sweeps_.begin_period(process.overview().last_launches, follows_on);
  if (std::exchange(maps_, &maps) != &maps) labelled_.clear();
  const bool matched = std::exchange(
      matches_, !maps.catalog().empty() && (matching == Matching::always || !has_buffers(process, trace)));
  matcher_.begin_period(maps, process, follows_on && matched);
}

void Attributor::add(const ProcessTrace& process, const Trace& trace, ReportMaps& maps, Matching matching,
                     AttributionProblems& problems) {
  begin_period(process, trace, maps, matching);
  ReplayLabels replays(process, trace, maps, context_);
  HostWaits waits(process, trace, context_.pool, table_.waits);
  Progress progress("attributing", process.overview().operations);
  for (Windows windows(process); Window* window = windows.next();) {
    sweeps_.add_events(*window);
    add_step_marks(*window);
    waits.add_events(*window);
    for (const Submission& each : window->submissions) {
      add_submission(each, std::span(window->operations).subspan(each.first_operation, each.operation_count),
                     replays, waits, problems);
    }
    sweeps_.end_window(*window);
    progress.step(window->operations.size());
  }
  waits.finish();
  add_host_activity(process);
  for (auto samples = process.counter_samples.read(); samples.get(); samples.advance())
    table_.counter_samples.add(*samples.get());
  problems.has_left_out_ranges = sweeps_.has_left_out_ranges() || problems.has_left_out_ranges;
}

void Attributor::add_host_activity(const ProcessTrace& process) {
  const auto frame_named = [&](const Text* name) {
    return context_.pool.child(nullptr, name, FrameKind::op);
  };
  for (auto calls = process.host_calls().read(); const HostCall* call = calls.get(); calls.advance()) {
    table_.host_calls.add({call->start, call->end, static_cast<std::uint32_t>(call->thread),
                           state_in_call(call->name->view), frame_named(call->name), nullptr, nullptr});
  }
  for (auto samples = process.samples().read(); const HostSample* sample = samples.get(); samples.advance()) {
    if (sample->state == HostState::profiling) {
      table_.own_times.add({sample->time, sample->duration});
      continue;
    }
    table_.host_samples.add({sample->time - sample->duration, sample->time, sample->thread, sample->state,
                             frame_named(sample->function), sample->source, sample->user_source});
  }
}

// The shim marks a step again if it finds that the one before had not ended.
void Attributor::add_step_marks(const Window& window) {
  std::vector<StepMark>& marks = table_.step_marks;
  for (const HostEvent& event : window.events) {
    // Each period lists the range that is open at its start.
    if (event.kind != EventKind::step) continue;
    if (!marks.empty() && marks.back().start == event.start && marks.back().number == event.payload) {
      marks.back().end = std::min(marks.back().end, event.end);
      continue;
    }
    if (table_.has_periods_of_one_step && period_ && event.end <= period_->start) {
      table_.timed_steps.push_back({event.start, event.payload, event.end});
      continue;
    }
    while (!marks.empty() && marks.back().number >= event.payload) marks.pop_back();
    marks.push_back({event.start, event.payload, event.end, event.text});
    if (end_of_steps_)
      chosen_until_ = event.payload < end_of_steps_ ? kNever : std::min(chosen_until_, event.start);
  }
}

const LaunchTable* Attributor::finish() {
  if (table_.step_marks.empty() && !steps_of_programs_.empty()) {
    table_.step_marks = std::move(steps_of_programs_);
    table_.step_ender = StepEnder::program;
  }
  table_.usual_call_ns = call_durations_.median();
  return warm_up_.remove_from(table_) ? &table_ : nullptr;
}

void Attributor::add_submission(const Submission& submission, std::span<Operation> operations,
                                ReplayLabels& replays, HostWaits& waits, AttributionProblems& problems) {
  const ApiCall& api = submission.call;
  if (api.start >= chosen_until_) return;
  Launch launch{operations[0]};
  launch.call_start = api.start;
  if (api.correlation == 0) return table_.add(launch);
  Call call{api, sweeps_.during(api), threads_[api.thread], operations[0].is_in_graph()};
  const auto [own_id, site_run] = submission.context;
  if (const std::uint64_t id = own_id != 0 ? own_id : call.ranges.context_id; id != 0)
    call.ranges.context = inside(call.ranges.context, contexts_[id], context_.pool);
  if (site_run != 0) call.ranges.buffer_run = site_run;
  const std::uint64_t node_table = std::exchange(call.ranges.context.node_table, 0);
  if (operations[0].graph_node != 0) {
    const ReplayLabels::Fit fit = replays.begin(node_table, operations, api.start);
    problems.replays_with_other_nodes += fit.is_table_refused ? 1 : 0;
    problems.misfit_kernels += fit.misfits;
  }

  for (const RangeRun& run : call.ranges.new_runs) table_.range_runs.add(run);
  const bool counts_trips = maps_->has_loops();
  if (counts_trips)
    call.thread.trips.begin(*maps_, operations[0].graph_node != 0 ? replays.nodes() : nullptr, operations);

  launch.graph_node = 0;
  launch.thread = api.thread;
  launch.has_call = launch.starts_call = true;
  launch.call_ns = static_cast<std::uint32_t>(std::clamp<Time>(api.end - api.start, 0, UINT32_MAX));
  launch.call_number = ++calls_so_far_;
  if (!call.is_replay && operations[0].name->kind == OperationKind::kernel)
    call_durations_.add(launch.call_ns);
  const Time since = std::exchange(last_call_end_, std::max(last_call_end_, api.end));
  launch.host_ns = since > api.end - kLongestLaunchCostNs ? last_call_end_ - since : 0;
  Label its_label;
  std::uint64_t iteration = 0;
  for (const Operation& operation : operations) {
    // A node in a loop runs many times, with one label.
    iteration = operation.graph_node != 0 && operation.graph_node == launch.graph_node ? iteration + 1 : 0;
    static_cast<Operation&>(launch) = operation;
    if (iteration == 0) its_label = label(launch, call, replays);
    if (!launch.is_finished()) {
      problems.unfinished.try_emplace({launch.device, launch.stream}, launch);
      continue;
    }
    launch.site_run =
        call.thread.site_runs.number(its_label.buffer, launch.starts_site, iteration, site_runs_so_far_);
    if (launch.invocation != kNoInvocation) note_in_invocation(launch, its_label);
    scope_runs_.charge(launch);
    const Frame* in_every_trip = launch.frame;
    if (counts_trips) launch.frame = call.thread.trips.numbered(launch, *maps_, context_.pool);
    table_.add(launch);
    launch.frame = in_every_trip;
    launch.host_ns = 0;
    launch.starts_call = false;
  }
  if (launch.is_finished()) waits.add_launch(api, launch);
}

Label Attributor::label(Launch& launch, const Call& call, ReplayLabels& replays) {
  const RangesAtLaunch& ranges = call.ranges;
  Context context = ranges.context;
  if (launch.graph_node != 0) launch.starts_site = replays.apply_node(context, launch);
  if (launch.graph_node == 0 ||
      (ranges.buffer_run != 0 && context.label.buffer == ranges.context.label.buffer))
    launch.starts_site =
        ranges.buffer_run == 0 || call.thread.site_runs.is_first_in(context.label.buffer, ranges.buffer_run);

  const SiteId stack = std::exchange(context.stack, 0);

  launch.invocation = kNoInvocation;
  if (matches_) {
    const bool is_eager = context.origin == Origin::eager_op || op_sites_.contains(context.site);
    const LateMatcher::Result match = matcher_.refine(context, launch, call.api, is_eager);
    launch.starts_site = match.starts_site.value_or(launch.starts_site);
    if (match.invocation && !ranges.program)
      launch.invocation = invocations_.of_match(*match.invocation, call.api.thread, match.counted_phase);
  }
  if (stack != 0) stacks_.apply(stack, context);
  if (ranges.program) {
    launch.invocation =
        invocations_.of_range(*ranges.program, call.thread.program, call.api, main_phase(context.label.phase),
                              call.is_replay, period_ ? period_->start : std::numeric_limits<Time>::min());
  }
  launch.scope_run = 0;
  scope_runs_.enter(launch, ranges, replays.declared_scopes(launch));

  // What the user declares comes before what the arguments show.
  if (launch.scope_run != 0) context.workload = 0;
  const auto [known, is_new] = labelled_.try_emplace(context);
  if (is_new) table_.labels.push_back((known->second = look_up(context)).frame);
  launch.frame = known->second.frame;
  launch.site = known->second.site;
  launch.starts_work =
      known->second.has_workload ? (context.workload & kContinuesWork) == 0 : launch.starts_site;
  return context.label;
}

Attributor::Labelled Attributor::look_up(const Context& context) {
  const auto op = op_sites_.find(context.site);
  table_.has_eager_ops = table_.has_eager_ops || op != op_sites_.end();
  const OpSiteTexts* texts = op == op_sites_.end() ? stacks_.site(context.site) : &op->second;
  Labelled found{frame_of(context, context_.pool),
                 texts ? maps_->details_of(context.site, *texts) : maps_->details_of(context)};
  const auto workload = op_sites_.find(workload_id(context.workload));
  found.has_workload =
      context.workload != 0 && workload != op_sites_.end() && (!found.site || found.site->work.empty());
  if (found.has_workload) found.site = maps_->with_workload(found.site, view_of(workload->second.attributes));
  return found;
}

void Attributor::note_in_invocation(const Launch& launch, const Label& label) {
  Invocation& invocation = table_.invocations.edit(launch.invocation);
  if (invocation.gpu_start == kNever && maps_->is_step(invocation.program))
    steps_of_programs_.push_back({launch.call_start, steps_of_programs_.size() + 1});
  invocation.gpu_start = std::min(invocation.gpu_start, launch.start);
  // FSDP begins a forward pass with a collective, which says nothing about the pass.
  if (invocation.phase == communication_) invocation.phase = main_phase(label.phase);
  if (launch.name->kind != OperationKind::transfer && label.phase != communication_ &&
      invocation.phase != main_phase(label.phase))
    invocation.phase = nullptr;
  warm_up_.note(invocation, label.program);
}

}  // namespace kernmark
