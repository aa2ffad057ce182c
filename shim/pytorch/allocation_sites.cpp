// The tracker's answers about allocations. They come under the allocator's lock, and between the occasions
// by which ops are recalled. So they change nothing that the label of a launch depends on.
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/forward_log.hpp"
#include "shim/pytorch/tracker.hpp"

namespace kernmark::pytorch {
namespace {

constexpr std::size_t kMostAllocatingOps = 200'000;

}  // namespace

Tracker::Situation Tracker::look_from_allocator() {
  if (settings.backward_pass() >= 0) {
    CodeLocation place = settings.torch ? forward_log::find(torch().running_node()) : CodeLocation{};
    if (!python::StackFrame::innermost()) return {place, Phase::backward};
    const Reading reading = reader_.read_in_backward({}, place);
    switch (reading.role) {
      case Role::checkpoint:
        return {{place.module ? reading.place.module : nullptr, nullptr, reading.place.source ? reading.place.source : place.source}, Phase::recompute};
      case Role::communication:
        return {place, Phase::communication};
      default:
        return {place, reading.role == Role::optimizer ? Phase::optimizer : Phase::backward};
    }
  }
  const Reading reading = reader_.read();
  const bool was_recalled = last_.was_recalled;
  const bool is_inferring = was_recalled ? last_.is_inferring : is_inferring_;
  const bool makes_gradients = settings.is_grad_enabled() && !reading.is_in_graph_capture;
  // An autograd function turns gradients off in the midst of a call.
  const bool call_has_gradients = was_recalled ? last_.goes_on_in_call && !is_inferring : call_.has_gradients;
  Situation situation{reading.place, phase_of_role(reading.role)};
  if (!reading.called) situation.place.module = reading.role == Role::none ? reading.place.module : nullptr;
  if (situation.phase != Phase::none) return situation;
  if (reading.called) {
    situation.phase = makes_gradients || call_has_gradients ? Phase::forward : Phase::inference;
  } else if (reading.role == Role::none) {
    situation.phase = is_inferring && !makes_gradients ? Phase::inference : Phase::none;
    situation.is_forward_if_differentiable = situation.phase == Phase::none;
  }
  return situation;
}

Tracker::AllocatingOp Tracker::allocating_op(const CodeLocation& place) {
  if (!settings.torch) return {};
  const python::StackFrame frame = python::StackFrame::innermost();
  // The launches before it tell apart the ops of one line or node.
  const std::size_t key = boost::hash_value(std::tuple(learned_.history(), place.module, place.source, torch().running_node().type,
                                                       frame ? frame.code() : nullptr, frame ? frame.offset() : 0));
  const op_switch::State state = op_switch::state();
  const bool sees_ops = state.mode == op_switch::Mode::learning && (!settings.learns_ops || (state == switch_ && !has_unseen_op_));
  if (!sees_ops) {
    const auto known = allocating_ops_.find(key);
    return known == allocating_ops_.end() ? AllocatingOp{} : known->second;
  }
  AllocatingOp seen;
  if (!ops_.empty() && !ops_.back().is_range) {
    seen = {text_of(shown_name(ops_.back().name())),
            torch().next_sequence_number() != next_node_to_log_ || std::ranges::any_of(ops_, &Op::has_node)};
  }
  if (allocating_ops_.size() < kMostAllocatingOps) {
    AllocatingOp& known = allocating_ops_.try_emplace(key, seen).first->second;
    known = {known.name == seen.name ? seen.name : nullptr, known.is_differentiable && seen.is_differentiable};
  }
  return seen;
}

AllocationSite Tracker::describe_allocation() {
  const python::InAllocator in_allocator;
  Situation situation = look_from_allocator();
  const CodeLocation& place = situation.place;
  if (situation.phase == Phase::none && !place.source) return {};
  const AllocatingOp op = allocating_op(place);
  if (situation.is_forward_if_differentiable && op.is_differentiable) situation.phase = Phase::forward;
  const Module* module = situation.phase == Phase::none ? nullptr : place.module;
  return {{module ? module->program : nullptr, name_of(situation.phase), module ? module->scope : nullptr, op.name},
          place.source ? place.source->shown : nullptr,
          place.source ? place.source->user_source : nullptr};
}

}  // namespace kernmark::pytorch
