#include "shim/pytorch/tracker.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "core/formats/phases.hpp"
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/census.hpp"
#include "shim/pytorch/forward_log.hpp"
#include "shim/pytorch/frame_watch.hpp"
#include "shim/pytorch/sharded_layers.hpp"
#include "shim/pytorch/threads.hpp"

namespace kernmark::pytorch {
namespace {

// Autograd gives this number to the nodes that store gradients, so that they run first.
constexpr std::uint64_t kAccumulates = UINT64_MAX;
// A bound on the work for one op, should the program set the sequence number itself.
constexpr std::uint64_t kMostNodesOfOneOp = 1U << 16U;

// Gives the parent thread that has the mark. One that is not null is added first.
const ParentThread* parent_with_mark(std::uint64_t mark, const ParentThread* added = nullptr) {
  static constinit std::mutex mutex;
  static auto* const callers = new std::map<std::uint64_t, const ParentThread*>;
  const std::lock_guard lock(mutex);
  return callers->try_emplace(mark, added).first->second;
}

}  // namespace

const Text* Tracker::name_of(Phase phase) {
  using namespace phases;
  const auto intern = settings.shim->intern;
  static const std::array<const Text*, 9> names{nullptr,
                                                intern(kForward),
                                                intern(kInference),
                                                intern(kBackward),
                                                intern(kRecompute),
                                                intern(kOptimizer),
                                                intern(kCommunication),
                                                intern(kInput),
                                                intern(kSampling)};
  return names[static_cast<std::size_t>(phase)];
}

std::uint64_t Tracker::new_token() {
  static constinit std::atomic<std::uint64_t> tokens{0};
  return ++tokens;
}

bool Tracker::is_part_of_op(const char* name) const {
  const bool is_in_op = !ops_.empty() && ops_.back().kind == OpKind::builtin;
  return is_in_op && std::strncmp(name, "aten::", std::size("aten::") - 1) == 0;
}

bool Tracker::is_following(const void* key) const { return std::ranges::count(ops_, key, &Op::key) > 0; }

const Tracker::Op* Tracker::innermost(OpKind kind) const {
  const auto found = std::find_if(ops_.rbegin(), ops_.rend(), [&](const Op& op) { return op.kind == kind; });
  return found == ops_.rend() ? nullptr : &*found;
}

const Text* Tracker::text_of(std::string_view name) {
  if (const auto known = texts_.find(name); known != texts_.end()) return known->second;
  const Text* text = settings.shim->intern(name);
  return texts_[view_of(text)] = text;
}

void Tracker::forget_ops_ended_elsewhere() {
  if (!ended_elsewhere_) return;
  for (const void* key : ended_elsewhere_->take())
    std::erase_if(ops_, [&](const Op& op) { return op.key == key; });
}

void Tracker::begin_op(const void* key, const char* name, bool is_range) {
  // Before this op, which may have the key of one of those.
  forget_ops_ended_elsewhere();
  Op op{key, name, kind_of_op(name), is_range};
  if (op.kind == OpKind::ignored || !settings.torch) return;
  if (!ended_elsewhere_) ended_elsewhere_.emplace(torch().thread());
  if (op.kind != OpKind::builtin && op.kind != OpKind::node) op.own_name = std::exchange(op.lent_name, "");
  if (settings.learns_ops && is_range) note_range(name);
  if (settings.learns_ops) catch_up();
  log_new_nodes();
  has_unseen_op_ = false;
  if (ops_.empty()) follow_parent();
  op.frame = python::StackFrame::innermost();
  op.run = ++runs_;
  if (op.kind == OpKind::node) {
    begin_node(op);
  } else {
    op.situation = look();
    place_communication(op);
  }
  ops_.push_back(std::move(op));
}

void Tracker::end_op(const void* key) {
  log_new_nodes();
  const auto found = std::ranges::find(ops_, key, &Op::key);
  const Op op = std::move(*found);
  ops_.erase(found);
  if (op.has_launched) settings.shim->op_ended();
  if (op.has_launched && !op.is_range) learned_.note_end_of_op();
  if (switch_.mode == op_switch::Mode::recalling) return;
  if (op.kind == OpKind::node) end_node();
  if (ops_.empty() && pending_nodes_.empty() && std::exchange(works_for_parent_, false))
    settings.shim->work_for(nullptr);
}

// The nodes that were made since the last op began or ended are those of the op that is running.
void Tracker::log_new_nodes() {
  const std::uint64_t next = torch().next_sequence_number();
  std::uint64_t number = std::exchange(next_node_to_log_, next);
  if (number == next || ops_.empty() || next - number > kMostNodesOfOneOp) return;
  if (settings.learns_ops &&
      (has_unseen_op_ || op_switch::state() != switch_ || switch_.mode != op_switch::Mode::learning))
    return;
  ops_.back().has_node = true;
  for (const std::uint64_t thread = torch().thread(); number < next; ++number)
    forward_log::note(thread, number, ops_.back().situation.location, false);
}

const ParentThread* Tracker::find_parent() {
  const std::uint64_t mark = torch().thread_mark();
  if (mark == 0 && !as_parent_ && settings.backward_pass() < 0) {
    as_parent_ = settings.shim->as_parent();
    if (as_parent_) parent_with_mark(torch().mark_thread(), as_parent_);
  }
  if (std::exchange(last_mark_, mark) != mark) marked_parent_ = parent_with_mark(mark);
  return marked_parent_ == as_parent_ ? nullptr : marked_parent_;
}

void Tracker::follow_parent() {
  const ParentThread* parent = find_parent();
  if (std::exchange(works_for_parent_, parent != nullptr) || parent) settings.shim->work_for(parent);
}

void Tracker::begin_node(Op& op) {
  // A checkpoint may run a backward pass inside one of the outer pass's nodes.
  if (const int pass = settings.backward_pass();
      !innermost(OpKind::node) && std::exchange(backward_pass_, pass) != pass) {
    pending_nodes_.clear();
    backward_token_ = new_token();
  }
  const KernmarkNode node = torch().running_node();
  op.accumulates = node.sequence_number == kAccumulates;
  CodeLocation location = op.accumulates ? CodeLocation{} : forward_log::find(node);
  if (const auto pending = pending_nodes_.find(node.address); pending != pending_nodes_.end()) {
    // A parameter's gradient belongs to the module that has used it, or to the one around all that have.
    if (op.accumulates && backward_pass_ != partly_seen_pass_) location = pending->second;
    pending_nodes_.erase(pending);
  }
  op.situation = {.location = location,
                  .phase = Phase::backward,
                  .counted_phase = Phase::backward,
                  .call = backward_token_,
                  .is_watched = true};

  std::pair context{this, &location};
  torch().for_each_next_node(
      [](void* given, KernmarkNode next) {
        const auto& [tracker, from] = *static_cast<decltype(context)*>(given);
        const auto [pending, is_new] = tracker->pending_nodes_.try_emplace(next.address, *from);
        if (!is_new && next.sequence_number == kAccumulates)
          pending->second = agreement(pending->second, *from);
      },
      &context);
}

void Tracker::end_node() {
  if (!pending_nodes_.empty() || innermost(OpKind::node)) return;
  settings.shim->call_ended();
  learned_.note_end_of_call();
}

void Tracker::place_communication(Op& op) {
  Situation& situation = op.situation;
  if (op.kind == OpKind::collective_details) {
    std::array<char, 64> name{};
    KernmarkGroup group{};
    const std::int64_t bytes = torch().collective(name.data(), name.size(), &group);
    collective_ = {{.kind = bytes > 0 ? WorkKind::collective : WorkKind::other,
                    .sizes = {bytes, group.ranks, group.id}}};
    op.text = text_of(bytes >= 0 ? collective_text(name.data(), bytes) : "collective");
  }
  if (op.kind == OpKind::fsdp_stage)
    situation.location.module = layer_of_stage(op.name(), situation.location.module);
  if (op.kind == OpKind::builtin || op.kind == OpKind::custom) return;
  situation.phase = Phase::communication;
  // DDP reduces a bucket of many layers' gradients once the last of them is stored.
  const Op* node = innermost(OpKind::node);
  if (op.kind != OpKind::ddp_copy && node && node->accumulates && !innermost(OpKind::fsdp_stage))
    situation.location = {situation.location.module ? &situation.location.module->model() : nullptr};
}

Tracker::Situation Tracker::look() {
  const Op* node = innermost(OpKind::node);
  Situation situation = node ? look_in_backward(*node) : look_in_forward();
  for (const Op& outer : ops_) {
    if (outer.kind == OpKind::builtin || outer.kind == OpKind::custom || outer.kind == OpKind::node) continue;
    situation.phase = Phase::communication;
    situation.location.module = outer.situation.location.module;
  }
  return situation;
}

Tracker::Situation Tracker::look_in_backward(const Op& node) {
  Situation situation = node.situation;
  if (python::StackFrame::innermost() == node.frame) return situation;
  const Reading reading = reader_.read_in_backward(node.frame, situation.location);
  if (reading.role == Role::compiler) return {};
  if (reading.role == Role::optimizer) situation.phase = Phase::optimizer;
  if (reading.role == Role::communication) situation.phase = Phase::communication;
  if (reading.role == Role::checkpoint) {
    situation.phase = Phase::recompute;
    // Without the forward op's module, the stack alone would take a layer for a model.
    situation.location = {situation.location.module ? reading.location.module : nullptr,
                          situation.location.checkpointer,
                          reading.location.source ? reading.location.source : situation.location.source};
  }
  return situation;
}

Tracker::Situation Tracker::look_in_forward() {
  // The node's beginning was not seen.
  if (settings.backward_pass() >= 0) {
    const Role role = reader_.read_in_backward({}, {}).role;
    if (role == Role::compiler) return {};
    const bool is_known =
        settings.torch && role == Role::none && settings.backward_pass() == partly_seen_pass_;
    return {.location = is_known ? forward_log::find(torch().running_node()) : CodeLocation{},
            .phase = role == Role::checkpoint      ? Phase::recompute
                     : role == Role::communication ? Phase::communication
                                                   : Phase::backward,
            .counted_phase = Phase::backward,
            .call = is_known ? backward_token_ : 0};
  }
  Reading reading = reader_.read();
  if (reading.role == Role::compiler) return {};
  if (!follow_call(reading)) {
    reading = reader_.read();
    call_.module = reading.called;
  }
  Situation situation{.location = reading.location,
                      .phase = phase_of(reading),
                      .is_watched = reading.outermost && call_.is_watched};
  if (reading.called) {
    situation.call = call_.token;
    situation.counted_phase = call_.has_gradients ? Phase::forward : Phase::inference;
  } else if (reading.role == Role::none) {
    situation.is_forward_if_differentiable = situation.phase == Phase::none;
    situation.counted_phase = situation.phase == Phase::none ? Phase::forward : situation.phase;
  } else {
    // Lightning calls the optimizer and backward from methods of the model, but they are no part of it.
    situation.location.module = nullptr;
  }
  return situation;
}

// False if modules have been moved since the last call, so that the reading is out of date.
bool Tracker::follow_call(const Reading& reading) {
  const std::uint64_t resumed = std::exchange(resumed_call_, 0);
  if (!reading.outermost) return true;
  const PyObject* code = reading.outermost.code();
  // A traceback can keep the frame object of a call that has ended, and then no return is told.
  const bool is_same_frame =
      reading.outermost == call_.frame && (!call_.is_watched || reading.outermost.object() == call_.object);
  if (is_same_frame && code == call_.code && reading.called == call_.module) return true;
  call_ = {reading.outermost, code, reading.called, resumed != 0 ? resumed : new_token()};
  call_.has_gradients = resumed != 0 && !is_inferring_;
  const FrameOfThread frame{reading.outermost};
  const bool may_add_variable = !reader_.is_users(reading.outermost);
  bool is_unchanged = true;
  python::with_gil([&] {
    call_.is_watched = watch_frame(frame, tell_return, call_.token, may_add_variable);
    call_.object = reading.outermost.object();
    is_unchanged = !reading.called || ModuleLinks::is_unchanged(*reading.called);
    if (reading.called) census::at_call_of(reading.called->model());
  });
  if (reading.called && resumed == 0) census::note_model_call();
  return is_unchanged;
}

void Tracker::end_call(std::uint64_t token) {
  if (token != call_.token) return;
  call_ = {};
  settings.shim->call_ended();
  learned_.note_end_of_call();
}

Phase Tracker::phase_of(const Reading& reading) {
  const bool makes_gradients = settings.is_grad_enabled() && !reading.is_in_graph_capture;
  if (reading.called) {
    // A model in training may turn gradients off for a part of its call.
    call_.has_gradients = call_.has_gradients || makes_gradients;
    is_inferring_ = !call_.has_gradients;
  }
  // What follows belongs to training, although a teacher or a metric may have been called last.
  if (reading.role == Role::optimizer) is_inferring_ = false;
  if (const Phase phase = phase_of_role(reading.role); phase != Phase::none) return phase;
  if (reading.called) return is_inferring_ ? Phase::inference : Phase::forward;
  // Gradients are also off while a training script updates weights by hand.
  return reading.role == Role::none && is_inferring_ && !makes_gradients ? Phase::inference : Phase::none;
}

Phase Tracker::phase_of_role(Role role) {
  switch (role) {
    case Role::optimizer:
      return Phase::optimizer;
    case Role::communication:
      return Phase::communication;
    case Role::backward:
      return Phase::backward;
    case Role::input:
      return Phase::input;
    case Role::sampling:
      return Phase::sampling;
    default:
      return Phase::none;
  }
}

Running Tracker::describe_with_hooks() {
  Op* op = ops_.empty() || ops_.back().kind == OpKind::fsdp_stage ? nullptr : &ops_.back();
  // A custom op or a node may have gone on in Python since it began.
  const bool is_as_it_began =
      op && (op->kind == OpKind::builtin || op->frame == python::StackFrame::innermost());
  Situation situation = is_as_it_began ? op->situation : look();
  if (op && op->situation.is_forward_if_differentiable && situation.phase == Phase::none) {
    // An autograd function makes its node before it calls other ops. A range around them has none.
    if (torch().next_sequence_number() != next_node_to_log_ || std::ranges::any_of(ops_, &Op::has_node))
      situation.phase = Phase::forward;
  }
  const Module* module = situation.phase == Phase::none ? nullptr : situation.location.module;
  Running running{.label = {module ? module->program : nullptr, name_of(situation.phase),
                            module ? module->scope : nullptr},
                  .source = situation.location.source,
                  .counted_phase = name_of(situation.counted_phase),
                  .call = situation.call,
                  .is_watched = situation.is_watched};
  if (!op || (situation.phase == Phase::none && !situation.location.source)) return running;
  show_op(*op, running);
  running.work = op->kind == OpKind::collective_details ? &collective_ : work_.innermost();
  return running;
}

void Tracker::show_op(Op& op, Running& running) {
  if (!op.text) op.text = text_of(shown_name(op.name()));
  op.has_launched = true;
  running.label.buffer = op.text;
  running.op_run = op.run;
}

}  // namespace kernmark::pytorch
