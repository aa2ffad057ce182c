// The tracker's answers while the op hooks are off, and what it learns for those while they are on.
#include <array>

#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/census.hpp"
#include "shim/pytorch/forward_log.hpp"
#include "shim/pytorch/tracker.hpp"

namespace kernmark::pytorch {
namespace {

using op_switch::Mode;

// The buffer of the launches of an op that had begun while the hooks were off, and was not known.
constexpr std::string_view kMissedOp = "unnamed op";
// An op seldom has more occasions. A loop that launches from one line, and calls no op, has.
constexpr unsigned kMostOccasionsOfOp = 16;
// With more nodes between two launches, following the ops is the lesser cost.
constexpr std::uint64_t kMostNewNodes = 4096;

}  // namespace

// A range that is new, such as the optimizer's after many micro-batches, will have new ops. Turning the hooks
// on now loses none of them.
void Tracker::note_range(std::string_view range) {
  if (learned_.is_new_range(range)) op_switch::note_miss({});
}

// A thread finds out at its next op or launch that the hooks have been switched.
void Tracker::catch_up() {
  const op_switch::State state = op_switch::state();
  if (std::exchange(switch_, state) == state || state.mode != Mode::learning) return;
  next_node_to_log_ = torch().next_sequence_number();
  has_unseen_op_ = true;
  pending_nodes_.clear();
  call_ = {};
  learning_start_ = {.position = position(), .occasions = LearnedOps::kHistory};
  if (!std::exchange(last_.was_recalled, false)) return;
  is_inferring_ = last_.is_inferring;
  if (!last_.goes_on_in_call) return;
  if (const int pass = settings.backward_pass(); pass >= 0) {
    backward_pass_ = partly_seen_pass_ = pass;
    backward_token_ = last_.call();
  } else {
    resumed_call_ = last_.call();
  }
}

std::size_t Tracker::position() {
  std::size_t hash = reader_.position();
  if (const KernmarkNode node = torch().running_node(); node.address) {
    const CodeLocation location = forward_log::is_recallable(node) ? forward_log::find(node) : CodeLocation{};
    boost::hash_combine(hash, std::tuple(node.type, location.module, location.checkpointer, location.source));
  }
  return hash;
}

// All that the answer may depend on, besides the position and the occasions before.
std::size_t Tracker::circumstances(const Occasion& occasion, std::uint64_t new_nodes) {
  const KernmarkNode node = torch().running_node();
  const std::tuple node_run(node.address, node.sequence_number, settings.backward_pass());
  const auto last_run = std::exchange(last_.node_run, node_run);
  const unsigned flags = (settings.is_grad_enabled() ? 1U : 0U) | (last_.is_inferring ? 2U : 0U) |
                         (node_run == last_run ? 4U : 0U) |
                         (std::get<2>(node_run) == std::get<2>(last_run) ? 8U : 0U) |
                         static_cast<unsigned>(occasion.kind) << 4U;
  std::size_t hash = boost::hash_value(std::tuple(occasion.code, flags, new_nodes, ModuleLinks::moves()));
  std::array<char, 64> name{};
  KernmarkGroup group{};
  if (const std::int64_t bytes = torch().collective(name.data(), name.size(), &group); bytes >= 0)
    boost::hash_combine(hash, std::tuple(name, bytes, group.ranks, group.id));
  for (const Op& op : ops_) {
    if (op.is_range) boost::hash_combine(hash, op.kind == OpKind::custom ? std::string_view() : op.name());
  }
  return hash;
}

Running Tracker::describe(const Occasion& occasion) {
  const python::InLaunch in_launch;
  forget_ops_ended_elsewhere();
  if (!settings.learns_ops || !settings.torch) return describe_with_hooks();
  catch_up();
  if (switch_.mode == Mode::paused) return describe_with_hooks();

  const std::uint64_t next_node = torch().next_sequence_number();
  const std::uint64_t first_node = std::exchange(last_.next_node, next_node);
  const std::size_t here = position();
  const std::size_t history = learned_.history();
  learned_.move_to(boost::hash_value(std::pair(here, circumstances(occasion, next_node - first_node))));
  if (!recent_allocations_.empty()) check_allocations(history);
  if (switch_.mode == Mode::recalling) {
    if (const Lesson* lesson = learned_.recall()) return recall(*lesson, first_node);
    op_switch::note_miss(learned_.note_miss());
    catch_up();
    learning_start_.of_missed_op = kMostOccasionsOfOp;
    learning_start_.missed_run = ++runs_;
  }
  Running running = describe_with_hooks();
  if (here != learning_start_.position || !has_unseen_op_) learning_start_.of_missed_op = 0;
  if (learning_start_.of_missed_op > 0 && occasion.kind == Occasion::Kind::launch && running.source) {
    --learning_start_.of_missed_op;
    running.label.buffer = text_of(kMissedOp);
    running.op_run = learning_start_.missed_run;
    running.ends_op = true;
  }
  learn(running, here, first_node);
  return running;
}

Running Tracker::recall(const Lesson& lesson, std::uint64_t first_node) {
  const Answer& answer = lesson.answer;
  const std::uint64_t thread = answer.new_nodes.empty() ? 0 : torch().thread();
  for (const CodeLocation& location : answer.new_nodes)
    forward_log::note(thread, first_node++, location, true);
  last_.is_in_backward = settings.backward_pass() >= 0;
  if (answer.begins_call) last_.call() = new_token();
  if (answer.called) {
    ModuleLinks::check_soon(*answer.called);
    census::note_model_call();
  }
  last_.op_run = !answer.is_in_op ? 0 : answer.begins_op ? ++runs_ : last_.op_run;
  last_.is_inferring = answer.is_inferring;
  last_.goes_on_in_call = answer.is_in_call && !lesson.ends_call;
  last_.was_recalled = true;
  Running running{.label = answer.label,
                  .source = answer.source,
                  .counted_phase = answer.counted_phase,
                  .call = answer.is_in_call ? last_.call() : 0,
                  .op_run = last_.op_run,
                  .is_watched = answer.is_watched,
                  .ends_op = lesson.ends_op,
                  .ends_call = lesson.ends_call};
  if (answer.is_in_range) {
    const auto range = std::find_if(ops_.rbegin(), ops_.rend(), [](const Op& op) { return op.is_range; });
    if (range != ops_.rend()) show_op(*range, running);
    last_.op_run = running.op_run;
  }
  if (!lesson.collective) return running;
  if (answer.begins_op) collective_ = {*lesson.collective};
  running.work = &collective_;
  return running;
}

void Tracker::learn(const Running& running, std::size_t position, std::uint64_t first_node) {
  log_new_nodes();
  last_.is_in_backward = settings.backward_pass() >= 0;
  const bool is_in_range = running.op_run != 0 && !ops_.empty() && ops_.back().is_range;
  Answer& answer = last_.answer;
  answer = {.label = running.label,
            .source = running.source,
            .counted_phase = running.counted_phase,
            .is_watched = running.is_watched,
            .is_in_op = running.op_run != 0,
            .begins_op = std::exchange(last_.op_run, running.op_run) != running.op_run && !is_in_range,
            .is_in_range = is_in_range,
            .is_in_call = running.call != 0,
            .begins_call = running.call != 0 && std::exchange(last_.call(), running.call) != running.call,
            .is_inferring = last_.is_inferring = is_inferring_,
            .new_nodes = std::move(answer.new_nodes)};
  if (is_in_range) answer.label.buffer = nullptr;
  if (answer.begins_call && running.call == call_.token) answer.called = call_.module;
  answer.new_nodes.clear();
  const bool has_few_nodes = last_.next_node - first_node <= kMostNewNodes;
  for (KernmarkNode node{nullptr, torch().thread(), first_node};
       has_few_nodes && node.sequence_number < last_.next_node; ++node.sequence_number)
    forward_log::note(node.thread, node.sequence_number,
                      answer.new_nodes.emplace_back(forward_log::find(node)), true);

  // The op and the call in which the hooks came on were seen only in part.
  if (!std::exchange(learning_start_.has_call, true)) learning_start_.call = running.call;
  if (position == learning_start_.position || (running.call != 0 && running.call == learning_start_.call)) {
    learning_start_.occasions = LearnedOps::kHistory;
  } else {
    learning_start_.position = 0;
  }
  if (learning_start_.occasions > 0 || !has_few_nodes) {
    learning_start_.occasions -= learning_start_.occasions > 0 ? 1 : 0;
    return op_switch::note_surprise(false);
  }
  learned_.learn(answer, running.work == &collective_ ? &collective_.workload : nullptr);
}

const ParentThread* Tracker::unreported_parent() {
  const ParentThread* parent = settings.backward_pass() < 0 ? nullptr : find_parent();
  works_for_parent_ = works_for_parent_ || parent;
  return parent;
}

}  // namespace kernmark::pytorch
