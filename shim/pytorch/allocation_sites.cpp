// The tracker's answers about allocations. They come under the allocator's lock, and between the occasions
// by which ops are recalled. So they change nothing that the label of a launch depends on.
//
// Reading the stack for each would cost as much as it does for each launch. So an allocation that is known
// gets the site that it had before. Its op's launch reads the stack anyway, and shows whether that was right.
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/forward_log.hpp"
#include "shim/pytorch/tracker.hpp"

namespace kernmark::pytorch {
namespace {

constexpr std::size_t kMostKnownAllocations = 200'000;
constexpr std::size_t kMostRecentAllocations = 32;
constexpr std::size_t kUnforeseen = 1;

}  // namespace

Tracker::Situation Tracker::look_from_allocator() {
  if (settings.backward_pass() >= 0) {
    CodeLocation location = settings.torch ? forward_log::find(torch().running_node()) : CodeLocation{};
    if (!python::StackFrame::innermost()) return {location, Phase::backward};
    const Reading reading = reader_.read_in_backward({}, location);
    switch (reading.role) {
      case Role::checkpoint:
        return {{location.module ? reading.location.module : nullptr, nullptr,
                 reading.location.source ? reading.location.source : location.source},
                Phase::recompute};
      case Role::communication:
        return {location, Phase::communication};
      default:
        return {location, reading.role == Role::optimizer ? Phase::optimizer : Phase::backward};
    }
  }
  const Reading reading = reader_.read();
  const bool was_recalled = last_.was_recalled;
  const bool is_inferring = was_recalled ? last_.is_inferring : is_inferring_;
  const bool makes_gradients = settings.is_grad_enabled() && !reading.is_in_graph_capture;
  // An autograd function turns gradients off in the midst of a call.
  const bool call_has_gradients = was_recalled ? last_.goes_on_in_call && !is_inferring : call_.has_gradients;
  Situation situation{reading.location, phase_of_role(reading.role)};
  if (!reading.called)
    situation.location.module = reading.role == Role::none ? reading.location.module : nullptr;
  if (situation.phase != Phase::none) return situation;
  if (reading.called) {
    situation.phase = makes_gradients || call_has_gradients ? Phase::forward : Phase::inference;
  } else if (reading.role == Role::none) {
    situation.phase = is_inferring && !makes_gradients ? Phase::inference : Phase::none;
    situation.is_forward_if_differentiable = situation.phase == Phase::none;
  }
  return situation;
}

AllocationSite Tracker::read_allocation_site(const AllocatingOp& op) {
  Situation situation = look_from_allocator();
  const CodeLocation& location = situation.location;
  if (situation.phase == Phase::none && !location.source) return {};
  if (situation.is_forward_if_differentiable && op.is_differentiable) situation.phase = Phase::forward;
  const Module* module = situation.phase == Phase::none ? nullptr : location.module;
  return {{module ? module->program : nullptr, name_of(situation.phase), module ? module->scope : nullptr,
           op.name},
          location.source ? location.source->shown : nullptr,
          location.source ? location.source->user_source : nullptr};
}

// The launches before an allocation tell apart the ops of one node.
std::size_t Tracker::allocation_key(std::size_t history) {
  const python::StackFrame frame = python::StackFrame::innermost();
  return boost::hash_value(std::tuple(history, torch().running_node().type, frame ? frame.code() : nullptr,
                                      frame ? frame.offset() : 0));
}

AllocationSite Tracker::learn_allocation(std::size_t key) {
  const bool is_in_op = !ops_.empty() && !ops_.back().is_range;
  AllocatingOp op;
  if (is_in_op) {
    op = {text_of(shown_name(ops_.back().name())),
          torch().next_sequence_number() != next_node_to_log_ || std::ranges::any_of(ops_, &Op::has_node)};
  }
  const AllocationSite site = read_allocation_site(op);
  if (!settings.learns_ops || known_allocations_.size() >= kMostKnownAllocations) return site;
  KnownAllocation& known =
      known_allocations_.try_emplace(key, KnownAllocation{.site = site, .op = op}).first->second;
  known.op = {known.op.name == op.name ? op.name : nullptr,
              known.op.is_differentiable && op.is_differentiable};
  known.has_varied = known.has_varied || known.site != site || !is_in_op ||
                     recent_allocations_.size() == kMostRecentAllocations;
  if (!known.has_varied) recent_allocations_.push_back({key, 0, ops_.back().run});
  return site;
}

AllocationSite Tracker::describe_allocation(const MemoryRequest& request) {
  const python::InAllocator in_allocator;
  if (!settings.torch) return read_allocation_site({});
  const std::size_t key = allocation_key(learned_.history());
  const op_switch::State state = op_switch::state();
  if (state.mode == op_switch::Mode::learning &&
      (!settings.learns_ops || (state == switch_ && !has_unseen_op_)))
    return learn_allocation(key);
  const auto found = known_allocations_.find(key);
  const KnownAllocation* known = found == known_allocations_.end() ? nullptr : &found->second;
  // No launch follows a request that has failed, which has no address.
  const bool can_be_checked = request.address != 0 && recent_allocations_.size() < kMostRecentAllocations;
  if (can_be_checked && known && !known->has_varied && known->next != 0) {
    recent_allocations_.push_back({key, known->next, 0, request});
    return known->site;
  }
  const AllocationSite site = read_allocation_site(known ? known->op : AllocatingOp{});
  // A new function or module needs the GIL, which the launch can get.
  if (can_be_checked && site == AllocationSite{})
    recent_allocations_.push_back({key, kUnforeseen, 0, request});
  return site;
}

void Tracker::check_allocations(std::size_t history_before) {
  const std::size_t now = learned_.history();
  // Taking the GIL may run a finalizer, but `with_tracker` keeps that from coming here.
  for (const RecentAllocation& recent : recent_allocations_) {
    if (recent.expected == now) continue;
    const auto found = known_allocations_.find(recent.key);
    KnownAllocation unknown;
    KnownAllocation& known = found == known_allocations_.end() ? unknown : found->second;
    if (recent.expected == 0) {
      const bool is_of_same_op = !ops_.empty() && ops_.back().run == recent.op_run;
      known.has_varied = known.has_varied || !is_of_same_op || (known.next != 0 && known.next != now);
      known.next = now;
      continue;
    }
    // The program has taken another way, as to another expert. The op is still running, unless it launched
    // nothing.
    known.has_varied = true;
    const bool is_running = allocation_key(history_before) == recent.key;
    settings.shim->memory->correct(recent.request,
                                   is_running ? read_allocation_site(known.op) : AllocationSite{});
  }
  recent_allocations_.clear();
}

}  // namespace kernmark::pytorch
