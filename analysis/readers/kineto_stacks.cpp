#include "analysis/readers/kineto_stacks.hpp"

#include "core/formats/phases.hpp"

namespace kernmark::kineto {
namespace {

using pytorch::OpKind;

// docs/guides/torch-profiler.md states these.
constexpr std::size_t kDeepestStack = 2048;
constexpr std::size_t kMostNodesOfThread = 1 << 18;

// Sites and workloads share their ids, which are even.
SiteId id_of_workload(std::uint64_t position) { return 4 * position; }
SiteId id_of_source(std::uint64_t position) { return 4 * position + 2; }

bool communicates(OpKind kind) {
  return kind == OpKind::collective || kind == OpKind::collective_details || kind == OpKind::ddp_copy ||
         kind == OpKind::fsdp_stage;
}

}  // namespace

Stacks::Thread& Stacks::thread_at(const Span& span) {
  Thread& thread = threads_[span.thread];
  // Old traces have whole microseconds, so a span can start as the one around it ends.
  while (span.start >= thread.stack.back().end && span.end > thread.stack.back().end) thread.stack.pop_back();
  return thread;
}

void Stacks::enter(const Span& span, Time base_time) {
  Thread& thread = thread_at(span);
  if (thread.stack.size() > kDeepestStack)
    throw TraceError("over " + std::to_string(kDeepestStack) +
                     " functions and ops are open at once on one thread");
  Entry entry = thread.stack.back();
  entry.end = std::min(entry.end, span.end);
  if (span.kind == SpanKind::users_function) entry.location.source = span.text;
  if (span.kind == SpanKind::module) enter_module(span, thread, entry, base_time);
  if (span.kind == SpanKind::op) enter_op(span, thread, entry, base_time);
  if (span.kind == SpanKind::backward) entry.phase = phases::kBackward;
  if (span.kind == SpanKind::setup)
    entry = {.end = entry.end, .location = {.source = entry.location.source}, .is_in_setup = true};
  if (span.kind == SpanKind::optimizer) {
    entry.phase = phases::kOptimizer;
    thread.is_inferring = false;
  }
  thread.stack.push_back(entry);
}

void Stacks::enter_module(const Span& span, Thread& thread, Entry& entry, Time base_time) {
  CodeLocation& location = entry.location;
  if (entry.is_in_backward) {
    entry.phase = phases::kRecompute;
    const Module* known = modules_.place_of(span.text);
    location.module = known || !location.module ? known : &location.module->model();
    return;
  }
  const Module* caller = std::exchange(location.module, modules_.called(location.module, span.text));
  if (caller || !location.module) return;
  thread.is_inferring = !spans_.node_makers.has_node_between(span.thread, span.start, span.end);
  entry.phase = thread.is_inferring ? phases::kInference : phases::kForward;
  location.call = {location.module->type, ++model_calls_[{location.module->type, thread.is_inferring}]};
  process_.add(HostEvent{base_time + span.start, base_time + entry.end, location.call.program,
                         location.call.number, span.thread, EventKind::program});
}

void Stacks::enter_op(const Span& span, Thread& thread, Entry& entry, Time base_time) {
  // A trace may lack the Python functions of autograd's thread. A recompute still shows, since gradients are
  // on.
  const bool has_gradients_on = span.op_kind == OpKind::builtin && span.number != kNoSequenceNumber;
  if (has_gradients_on && entry.is_in_backward && entry.phase == phases::kBackward &&
      (entry.is_in_checkpoints_node || !spans_.node_makers.has_run_nodes_of_several_threads())) {
    entry.phase = phases::kRecompute;
    entry.location = {entry.location.module ? &entry.location.module->model() : nullptr, nullptr,
                      entry.location.call};
  }
  if (span.op_kind == OpKind::node) {
    enter_node(span, entry, base_time);
  } else if (spans_.node_makers.makes_node(span)) {
    thread.nodes[span.number] = entry.location;
    if (thread.nodes.size() > kMostNodesOfThread) thread.nodes.erase(thread.nodes.begin());
    // Lightning runs the model inside the optimizer's step.
    if (entry.phase.empty() || entry.phase == phases::kOptimizer) entry.phase = phases::kForward;
  }
  if (communicates(span.op_kind)) entry.phase = phases::kCommunication;
  // Its other stages may be for another layer than the one that is running.
  if (span.op_kind == OpKind::fsdp_stage && !view_of(span.text).starts_with("pre_forward"))
    entry.location.module = nullptr;

  // The ops that attention hands its work on to have other layouts.
  const bool is_in_attention = spans_.workloads[entry.workload].kind == WorkKind::attention &&
                               view_of(span.text).find("attention") != std::string_view::npos;
  if (!is_in_attention) {
    entry.workload = span.workload;
    entry.work_run = ++runs_;
  }
  const bool is_part_of_op = entry.op_kind == OpKind::builtin && span.op_kind == OpKind::builtin;
  if (is_part_of_op) return;
  entry.op = span.op_kind == OpKind::fsdp_stage ? nullptr : span.text;
  entry.op_kind = span.op_kind;
  entry.op_run = ++runs_;
}

// Each thread numbers its nodes by itself, and the trace does not say which thread has which of PyTorch's
// numbers. That shows once a node's number is only one thread's.
void Stacks::enter_node(const Span& span, Entry& entry, Time base_time) {
  entry = {.end = entry.end,
           .phase = phases::kBackward,
           .is_in_backward = true,
           .is_in_checkpoints_node = view_of(span.text) == "CheckpointFunctionBackward"};
  if (span.number != kNoSequenceNumber && !forward_threads_.contains(span.forward_thread)) {
    const auto has_made_it = [&](const auto& thread) { return thread.second.nodes.contains(span.number); };
    if (std::ranges::count_if(threads_, has_made_it) == 1)
      forward_threads_[span.forward_thread] = std::ranges::find_if(threads_, has_made_it)->first;
  }
  if (const auto forward = forward_threads_.find(span.forward_thread); forward != forward_threads_.end()) {
    const std::map<std::int64_t, CodeLocation>& nodes = threads_[forward->second].nodes;
    if (const auto made = nodes.find(span.number); made != nodes.end()) entry.location = made->second;
    if (forward->second != span.thread) last_callers_[span.thread] = forward->second;
  }
  HostEvent whole_node{base_time + span.start,  base_time + entry.end, nullptr, 0, span.thread,
                       EventKind::parent_thread};
  if (const auto caller = last_callers_.find(span.thread); caller != last_callers_.end()) {
    whole_node.payload = caller->second;
    process_.add(whole_node);
  }
  const ModelCall& call = entry.location.call;
  if (call.program)
    process_.add(HostEvent{whole_node.start, whole_node.end, call.program, call.number, span.thread,
                           EventKind::program});
}

CallContext Stacks::context_of(const Span& call, bool copies_from_host) {
  Thread& thread = thread_at(call);
  const Entry& entry = thread.stack.back();
  std::string_view phase = entry.phase;
  if (phase.empty() && spans_.has_stacks && !entry.is_in_setup)
    phase = copies_from_host ? phases::kInput : thread.is_inferring ? phases::kInference : "";
  std::uint64_t workload = call.kind == SpanKind::launch_call ? id_of_workload(entry.workload) : 0;
  if (workload != 0 && std::exchange(thread.last_work_run, entry.work_run) == entry.work_run)
    workload |= kContinuesWork;
  const Key key{entry.location.module, phase.empty() ? nullptr : phase.data(), entry.op,
                entry.location.source, workload};
  return {context_ids_.try_emplace(key, context_ids_.size() + 1).first->second, entry.op_run};
}

void Stacks::finish(Trace& trace) {
  trace.contexts.resize(context_ids_.size() + 1);
  // In the order of the contexts' ids, so that the sites have the same ids whenever the file is read.
  std::vector<const Key*> keys(trace.contexts.size());
  for (const auto& [key, id] : context_ids_) keys[id] = &key;
  boost::unordered_flat_map<const Text*, SiteId> sites;
  for (std::size_t id = 1; id < keys.size(); ++id) {
    const auto& [module, phase, op, source, workload] = *keys[id];
    Context& context = trace.contexts[id];
    context.label = {module ? module->model().type : nullptr, pool_.intern(phase ? phase : ""),
                     modules_.scope_of(module), op};
    context.workload = workload;
    if (source) {
      context.site = sites.try_emplace(source, id_of_source(sites.size() + 1)).first->second;
      trace.op_sites[context.site] = {source, nullptr};
    }
    if (const SiteId work = workload_id(workload); work != 0 && !trace.op_sites.contains(work))
      trace.op_sites[work] = {nullptr,
                              pool_.intern(workload_attributes(spans_.workloads[work / id_of_workload(1)]))};
  }
}

}  // namespace kernmark::kineto
