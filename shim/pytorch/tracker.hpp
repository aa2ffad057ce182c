#pragma once

#include <optional>

#include "core/torch/op_names.hpp"
#include "shim/pytorch/ended_elsewhere.hpp"
#include "shim/pytorch/learned_ops.hpp"
#include "shim/pytorch/op_switch.hpp"
#include "shim/pytorch/running_work.hpp"
#include "shim/pytorch/stack_reader.hpp"

namespace kernmark::pytorch {

enum class Phase : std::uint8_t {
  none,
  forward,
  inference,
  backward,
  recompute,
  optimizer,
  communication,
  input,
  sampling
};

// Follows what PyTorch does on one thread, and answers when the shim asks what is running. It reads the
// Python stack as each outermost op begins, since no library holds a lock then, and it may need the GIL.
// While the hooks are off, it recalls what they have shown: see recall.cpp. If they could not be compiled,
// it reads the stack at each launch, and knows nothing of ops or of backward's modules.
class Tracker {
 public:
  void begin_op(const void* key, const char* name, bool is_range);
  void end_op(const void* key);
  Running describe(const Occasion& occasion);
  AllocationSite describe_allocation(const MemoryRequest& request);
  // So that the next allocation can be described, although it may not take the GIL.
  void learn_stack() { reader_.read(); }
  const ParentThread* unreported_parent();
  // The innermost optimizer whose `step` is running, or null.
  const PyObject* running_optimizer() { return reader_.stepping_optimizer(); }
  // A watched function has returned.
  void end_call(std::uint64_t token);

  // These two need no more than a comparison, and most ops are inside others.
  bool is_part_of_op(const char* name) const;
  bool is_following(const void* key) const;

  RunningWork& work() { return work_; }

 private:
  struct Situation {
    CodeLocation location;
    Phase phase = Phase::none;
    Phase counted_phase = Phase::none;
    // Outside a model's call, an op is part of the forward pass only if it turns out to make a gradient.
    bool is_forward_if_differentiable = false;
    std::uint64_t call = 0;
    bool is_watched = false;
  };
  struct Op {
    const void* key;
    const char* lent_name;
    OpKind kind;
    bool is_range;
    Situation situation;
    python::StackFrame frame;  // the innermost, when it began
    std::uint64_t run = 0;
    const Text* text = nullptr;  // its name, once that is needed
    bool has_launched = false;
    bool has_node = false;     // autograd has made one for it
    bool accumulates = false;  // it is the node that stores a parameter's gradient
    // Another thread may end a range, and so free its name.
    std::string own_name;

    std::string_view name() const { return own_name.empty() ? lent_name : own_name.c_str(); }
  };
  // The outermost call of a module, or a function of the optimizer's or of communication.
  struct Call {
    python::StackFrame frame;
    const PyObject* code = nullptr;
    Module* module = nullptr;
    std::uint64_t token = 0;
    bool is_watched = false;
    bool has_gradients = false;
    const void* object = nullptr;  // of the frame, once it is watched
  };

  // Of the thread's last occasion, whether its answer was recalled or not.
  struct LastOccasion {
    Answer answer;  // kept for its memory
    std::uint64_t op_run = 0;
    std::uint64_t forward_call = 0;
    std::uint64_t backward_call = 0;
    std::uint64_t next_node = 0;
    std::tuple<const void*, std::uint64_t, int> node_run;
    bool is_in_backward = false;
    bool is_inferring = false;
    bool goes_on_in_call = false;
    bool was_recalled = false;

    std::uint64_t& call() { return is_in_backward ? backward_call : forward_call; }
  };
  // Where the thread was when the hooks came on. Nothing is learned until it is well past that.
  struct LearningStart {
    std::size_t position = 0;
    std::size_t occasions = 0;
    std::uint64_t call = 0;
    bool has_call = false;
    unsigned of_missed_op = 0;  // the occasions that may still be taken for its own
    std::uint64_t missed_run = 0;
  };

  struct AllocatingOp {
    const Text* name = nullptr;
    bool is_differentiable = false;
  };
  // What the hooks have shown of the allocations that one instruction or node makes after the same launches.
  struct KnownAllocation {
    // The history at the next occasion, if that has always been the same, and of the same op and site.
    std::size_t next = 0;
    bool has_varied = false;
    AllocationSite site;
    AllocatingOp op;  // what has always been true
  };
  // One since the last occasion.
  struct RecentAllocation {
    std::size_t key;
    std::size_t expected;  // 0 while the hooks are on
    std::uint64_t op_run;
    MemoryRequest request;
  };

  static const Text* name_of(Phase phase);
  static const KernmarkTorch& torch() { return *settings.torch.load(std::memory_order_acquire); }
  static std::uint64_t new_token();

  void note_range(std::string_view range);
  void catch_up();
  std::size_t position();
  std::size_t circumstances(const Occasion& occasion, std::uint64_t new_nodes);
  Running recall(const Lesson& lesson, std::uint64_t first_node);
  void learn(const Running& running, std::size_t position, std::uint64_t first_node);

  Situation look_from_allocator();
  static std::size_t allocation_key(std::size_t history);
  AllocationSite read_allocation_site(const AllocatingOp& op);
  AllocationSite learn_allocation(std::size_t key);
  void check_allocations(std::size_t history_before);

  Running describe_with_hooks();
  void show_op(Op& op, Running& running);
  Situation look();
  Situation look_in_forward();
  Situation look_in_backward(const Op& node);
  bool follow_call(const Reading& reading);
  static Phase phase_of_role(Role role);
  Phase phase_of(const Reading& reading);

  void forget_ops_ended_elsewhere();
  void begin_node(Op& op);
  void end_node();
  const ParentThread* find_parent();
  void follow_parent();
  void log_new_nodes();
  void place_communication(Op& op);
  const Op* innermost(OpKind kind) const;
  const Text* text_of(std::string_view name);

  StackReader reader_;
  std::vector<Op> ops_;
  std::optional<EndedElsewhere> ended_elsewhere_;
  RunningWork work_;
  WorkRun collective_;  // the last that began
  std::uint64_t runs_ = 0;
  Call call_;
  bool is_inferring_ = false;  // its last call of a model made no gradients

  std::uint64_t next_node_to_log_ = 0;
  int backward_pass_ = -1;
  std::uint64_t backward_token_ = 0;
  // The nodes that this backward pass has still to run, with the place of those that lead to each.
  boost::unordered_flat_map<const void*, CodeLocation> pending_nodes_;

  op_switch::State switch_{op_switch::Mode::paused};
  LearnedOps learned_;
  LastOccasion last_;
  LearningStart learning_start_;
  bool has_unseen_op_ = false;  // no op has begun since the hooks came on, so one may be running
  std::uint64_t resumed_call_ = 0;
  int partly_seen_pass_ = -1;

  boost::unordered_flat_map<std::size_t, KnownAllocation> known_allocations_;
  std::vector<RecentAllocation> recent_allocations_;

  const ParentThread* as_parent_ = nullptr;
  std::uint64_t last_mark_ = 0;
  const ParentThread* marked_parent_ = nullptr;
  bool works_for_parent_ = false;

  boost::unordered_flat_map<std::string_view, const Text*, std::hash<std::string_view>> texts_;
};

}  // namespace kernmark::pytorch
