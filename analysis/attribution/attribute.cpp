#include "analysis/attribution/attribute.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/attribution/launches.hpp"
#include "analysis/attribution/range_sweep.hpp"
#include "analysis/attribution/replays.hpp"
#include "analysis/attribution/scope_runs.hpp"
#include "analysis/system/progress.hpp"
#include "core/match/invocations.hpp"

namespace kernmark {
namespace {

// Fills in the levels that the trace lacks, unless the matcher contradicts what the shim recorded.
bool refine(Context& context, const Match& match) {
  Label& label = context.label;
  const Label& found = match.label;
  const auto differ = [](const Text* a, const Text* b) { return a && b && a != b; };
  if (differ(label.program, found.program) || differ(label.phase, found.phase) ||
      differ(label.buffer, found.buffer))
    return false;
  const bool gains_buffer = !label.buffer && found.buffer;
  label = {label.program ? label.program : found.program, label.phase ? label.phase : found.phase,
           label.scope ? label.scope : found.scope, label.buffer ? label.buffer : found.buffer};
  if (match.site && !context.source) context.source = match.site->source;
  if (match.site && context.work.empty()) context.work = match.site->work;
  return gains_buffer;
}

bool has_buffers(const ProcessTrace& process, const Trace& trace) {
  const auto is_buffer = [](const HostEvent& event) { return event.kind == EventKind::buffer; };
  const auto table_has_buffer = [](const auto& table) {
    return std::any_of(table.second.begin(), table.second.end(),
                       [](const NodeLabel& node) { return node.label.buffer; });
  };
  return std::any_of(process.events.begin(), process.events.end(), is_buffer) ||
         std::any_of(trace.node_tables.begin(), trace.node_tables.end(), table_has_buffer);
}

class Attributor {
 public:
  Attributor(ProcessTrace& process, Trace& trace, const ReportMaps& maps, bool matches, TextPool& pool)
      : maps_(maps),
        launches_(pair_calls_with_operations(process)),
        sweep_(process, pool),
        replays_(process, trace, pool),
        matches_(matches) {
    profile_.names = &trace.names;
    profile_.operations = std::move(process.operations);
    profile_.attributions.resize(profile_.operations.size());
    context_number({});
    if (!matches) return;
    for (const HostEvent& event : process.events) {
      if (event.kind == EventKind::program) recorded_programs_.insert(event.text);
    }
  }

  Profile run(AttributionProblems& problems) {
    Progress progress("attributing", launches_.size());
    for (const Launch& launch : launches_) {
      if (std::exchange(thread_, launch.call.thread) != launch.call.thread) follower_ = {};
      label_launch(launch, problems);
      progress.step();
    }
    settle_scope_runs(profile_);
    problems.has_left_out_ranges = problems.has_left_out_ranges || sweep_.has_left_out_ranges();
    return std::move(profile_);
  }

 private:
  // What is remembered along one thread's launches.
  struct Follower {
    Matcher matcher;
    InvocationNumbers numbers;
    Label kept;
    std::unordered_map<const Text*, const HostEvent*> site_runs;  // the last of each buffer that launched
    const HostEvent* program = nullptr;
    std::uint32_t recorded_invocation = kNoInvocation;
  };

  void label_launch(const Launch& launch, AttributionProblems& problems) {
    const RangesAtLaunch ranges = sweep_.during(launch.call);
    const auto operations =
        std::span(profile_.operations).subspan(launch.first_operation, launch.operation_count);
    const bool is_replay =
        operations[0].graph_node != 0 || profile_.name_of(operations[0]).kind == OperationKind::whole_graph;
    if (operations[0].graph_node != 0) {
      const ReplayLabels::Fit fit = replays_.begin(ranges.node_table, operations, launch.call.start);
      problems.replays_with_other_nodes += fit.is_table_refused ? 1 : 0;
      problems.misfit_kernels += fit.misfits;
    }

    for (std::size_t index = 0; index < operations.size(); ++index) {
      const Operation& operation = operations[index];
      Attribution& attribution = profile_.attributions[launch.first_operation + index];
      // A node in a loop runs many times.
      if (index > 0 && operation.graph_node != 0 &&
          operation.graph_node == operations[index - 1].graph_node) {
        attribution = *(&attribution - 1);
        continue;
      }
      Context context = ranges.context;
      if (operation.graph_node != 0) {
        attribution.starts_site = replays_.apply_node(context, operation);
      } else {
        attribution.starts_site = !ranges.buffer || std::exchange(follower_.site_runs[ranges.buffer->text],
                                                                  ranges.buffer) != ranges.buffer;
      }
      if (matches_) match(operation, launch.call, !ranges.program, context, attribution);
      if (ranges.program)
        attribution.invocation =
            recorded_invocation(*ranges.program, launch.call, context.label.phase, is_replay);
      if (attribution.invocation != kNoInvocation)
        note_phase(attribution.invocation, operation, context.label.phase);
      attribution.scope_run =
          scope_runs_.enter(ranges, replays_.declared_scopes(operation), launch.call.correlation);
      attribution.range_run = range_run(ranges);
      context.work_depth = profile_.scope_runs[attribution.scope_run].depth;
      attribution.context = context_number(context);
    }
  }

  void match(const Operation& operation, const ApiCall& call, bool counts_invocations, Context& context,
             Attribution& attribution) {
    // The shim does not see copies; they lie in whatever ranges it has open.
    Match found{.label = follower_.kept, .kept = follower_.kept, .step = Step::same_site};
    if (profile_.name_of(operation).kind == OperationKind::kernel)
      found = follower_.matcher.launch(facts_of(operation.name));
    if (profile_.name_of(operation).kind == OperationKind::whole_graph) found = {};
    follower_.kept = found.kept;
    // The shim knew that program and saw this launch outside it, as with an autotuner's trials of its
    // kernels.
    if (!context.label.program && recorded_programs_.contains(found.label.program)) found = {};
    if (refine(context, found)) attribution.starts_site = found.step != Step::same_site;

    const std::uint64_t number = follower_.numbers.number_of(
        found, [this](const Text* name, const Text* phase) -> auto& {
          return counters_[{name, phase}];
        });
    if (!counts_invocations || !found.label.program || context.label.program != found.label.program) return;
    attribution.invocation =
        invocation_number({call.thread, found.label.program, number, follower_.numbers.phase()},
                          {found.label.program, found.label.phase, number, call.start, call.end});
  }

  const KernelFacts& facts_of(std::uint32_t name) {
    while (kernel_facts_.size() <= name)
      kernel_facts_.push_back(maps_.catalog().look_up((*profile_.names)[kernel_facts_.size()].most_exact()));
    return kernel_facts_[name];
  }

  std::uint32_t range_run(const RangesAtLaunch& ranges) {
    const HostEvent* own = ranges.innermost_application_range;
    const HostEvent* scope = ranges.innermost_scope;
    const HostEvent* innermost = own && (!scope || own->start > scope->start) ? own : scope;
    if (!innermost || ranges.program) return 0;
    return range_runs_.try_emplace(innermost, range_runs_.size() + 1).first->second;
  }

  std::uint32_t recorded_invocation(const HostEvent& range, const ApiCall& call, const Text* phase,
                                    bool is_replay) {
    if (std::exchange(follower_.program, &range) != &range) {
      const bool is_open_ended = range.end == kNever;
      const Invocation invocation{
          range.text, phase, range.payload, range.start, is_open_ended ? call.end : range.end, is_replay};
      // Each executable counts its own replays, so their numbers repeat.
      follower_.recorded_invocation = invocation_number(
          {range.thread, range.text, is_replay ? ~std::uint64_t{call.correlation} : range.payload, phase},
          invocation);
    }
    return follower_.recorded_invocation;
  }

  // An invocation's range is closed and opened again around a graph launch or another program.
  using InvocationKey = std::tuple<std::uint32_t, const Text*, std::uint64_t, const Text*>;
  std::uint32_t invocation_number(const InvocationKey& key, const Invocation& part) {
    const auto [entry, is_new] = invocation_numbers_.try_emplace(key, profile_.invocations.size());
    if (is_new) profile_.invocations.push_back(part);
    Time& end = profile_.invocations[entry->second].host_end;
    end = std::max(end, part.host_end);
    return entry->second;
  }

  void note_phase(std::uint32_t invocation, const Operation& operation, const Text* phase) {
    const Text*& shared = profile_.invocations[invocation].phase;
    if (profile_.name_of(operation).kind != OperationKind::transfer && shared != phase) shared = nullptr;
  }

  std::uint32_t context_number(const Context& context) {
    const auto [entry, is_new] = context_numbers_.try_emplace(context, profile_.contexts.size());
    if (is_new) maps_.complete(profile_.contexts.emplace_back(context));
    return entry->second;
  }

  const ReportMaps& maps_;
  std::vector<Launch> launches_;
  RangeSweep sweep_;
  ReplayLabels replays_;
  const bool matches_;
  std::vector<KernelFacts> kernel_facts_;  // by operation name
  std::unordered_set<const Text*> recorded_programs_;
  std::unordered_map<const HostEvent*, std::uint32_t> range_runs_;
  Profile profile_;
  ScopeRunFinder scope_runs_{profile_.scope_runs};
  std::unordered_map<Context, std::uint32_t, FieldHash> context_numbers_;
  std::unordered_map<InvocationKey, std::uint32_t, FieldHash> invocation_numbers_;
  std::map<std::pair<const Text*, const Text*>, InvocationCounter> counters_;
  std::uint32_t thread_ = 0;
  Follower follower_;
};

}  // namespace

Profile attribute(ProcessTrace& process, Trace& trace, const ReportMaps& maps, Matching matching,
                  TextPool& pool, AttributionProblems& problems) {
  sort_events(process);
  const bool matches =
      !maps.catalog().empty() && (matching == Matching::always || !has_buffers(process, trace));
  Profile profile = Attributor(process, trace, maps, matches, pool).run(problems);
  process = {};
  return profile;
}

}  // namespace kernmark
