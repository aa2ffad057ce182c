// Tells kernmark's tracker when PyTorch's ops begin and end. It is compiled for each release of PyTorch,
// since their C++ interfaces differ, and so it holds no more than it must.
#include "op_hooks.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>
#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>

namespace {

constexpr std::string_view kOptimizerStep = "Optimizer.step#";

KernmarkOpListener listener;
at::CallbackHandle for_ops;
at::CallbackHandle for_ranges;

void add_tensor(KernmarkArgument& argument, const at::Tensor& tensor) {
  // A subclass would answer in Python, and a sparse or nested tensor has no plain strides.
  if (!tensor.key_set().has(c10::DispatchKey::CUDA) || tensor.key_set().has(c10::DispatchKey::Python)) return;
  const at::IntArrayRef sizes = tensor.sizes();
  int64_t bytes = tensor.element_size();
  if (!argument.dtype)
    argument = {0, sizes.data(), static_cast<int>(sizes.size()), c10::toString(tensor.scalar_type()), 0, {}};
  for (std::size_t index = 0; index < sizes.size(); ++index)
    bytes *= tensor.strides()[index] == 0 ? 1 : sizes[index];
  argument.bytes += bytes;
}

void tell_arguments(const at::RecordFunction& op) {
  std::array<KernmarkArgument, 20> arguments{};
  const std::size_t count = std::min(op.inputs().size(), arguments.size());
  for (std::size_t index = 0; index < count; ++index) {
    const c10::IValue& value = op.inputs()[index];
    const auto add_integer = [&argument = arguments[index]](int64_t number) {
      if (argument.integer_count < 2) argument.integers[argument.integer_count++] = number;
    };
    if (value.isBool()) add_integer(value.toBool() ? 1 : 0);
    if (value.isInt()) add_integer(value.toInt());
    if (value.isIntList()) {
      for (const c10::IValue& item : value.toListRef()) add_integer(item.toInt());
    }
    if (value.isTensor()) add_tensor(arguments[index], value.toTensor());
    if (!value.isTensorList()) continue;
    for (const c10::IValue& item : value.toListRef()) add_tensor(arguments[index], item.toTensor());
  }
  listener.has_arguments(&op, op.name(), arguments.data(), static_cast<unsigned>(count));
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& op) {
  // A collective's `Work` notes its own lifetime in this way, and any thread may end that.
  if (op.isAsync()) return nullptr;
  listener.began(&op, op.name(), op.scope() == at::RecordScope::USER_SCOPE ? 1 : 0);
  if (listener.has_arguments) tell_arguments(op);
  return nullptr;
}

void on_end(const at::RecordFunction& op, at::ObserverContext* /*context*/) {
  const bool is_of_another_thread =
      op.scope() == at::RecordScope::USER_SCOPE && op.threadId() != at::RecordFunction::currentThreadId();
  if (!is_of_another_thread) return listener.ended(&op);
  if (!op.isAsync()) listener.ended_elsewhere(&op, op.threadId());
}

void on_end_of_scope(const at::RecordFunction& scope, at::ObserverContext* /*context*/) {
  if (std::string_view(scope.name()).substr(0, kOptimizerStep.size()) == kOptimizerStep)
    listener.optimizer_ended();
}

// With no callback for their scope, ops take the same path as without kernmark.
void follow(int ops, int ranges) {
  ops != 0 ? at::reenableCallback(for_ops) : at::disableCallback(for_ops);
  ranges != 0 ? at::reenableCallback(for_ranges) : at::disableCallback(for_ranges);
}

KernmarkNode describe(const torch::autograd::Node* node) {
  return node ? KernmarkNode{node, node->thread_id(), node->sequence_nr(), &typeid(*node)} : KernmarkNode{};
}

void for_each_next_node(void (*visit)(void*, KernmarkNode), void* context) {
  const auto node = torch::autograd::get_current_node();
  for (std::size_t index = 0; node && index < node->num_outputs(); ++index) {
    if (node->task_should_compute_output(index))
      visit(context, describe(node->next_edge(index).function.get()));
  }
}

int64_t collective(char* name, unsigned room, KernmarkGroup* group) {
  const auto* info = dynamic_cast<const torch::ParamCommsDebugInfo*>(
      c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PARAM_COMMS_INFO));
  if (!info) return -1;
  std::snprintf(name, room, "%s", info->getCollectiveName().c_str());
  // Each part of a group that was split has its parent's name, but other ranks.
  const std::string identity = info->getProcessGroupName() + " " +
                               std::to_string(info->getGlobalRankStart()) + " " +
                               std::to_string(info->getGlobalRankStride());
  *group = {info->getWorldSize(), static_cast<uint32_t>(std::hash<std::string>{}(identity)) | 1U};
  const int64_t elements = std::max(info->getInMessageNelems(), info->getOutMessageNelems());
  return elements > 0 ? elements * static_cast<int64_t>(c10::elementSize(info->getDType())) : 0;
}

// The mark is the handle of a callback that is never called, since only mobile builds have this scope.
std::unique_ptr<at::ObserverContext> as_mark(const at::RecordFunction& /*op*/) { return nullptr; }

uint64_t mark_thread() {
  return at::addThreadLocalCallback(
      at::RecordFunctionCallback(as_mark).scopes({at::RecordScope::LITE_INTERPRETER}));
}

uint64_t thread_mark() {
  for (const auto& entry : at::get_record_function_tls_().sorted_tls_callbacks_) {
    if (entry.callback_.start() == as_mark) return entry.handle_;
  }
  return 0;
}

constexpr KernmarkTorch kTorch{
    at::RecordFunction::currentThreadId,
    at::sequence_number::peek,
    [] { return describe(torch::autograd::get_current_node().get()); },
    for_each_next_node,
    collective,
    mark_thread,
    thread_mark,
    follow,
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const KernmarkTorch* kernmark_install_op_hooks(
    const KernmarkOpListener* given) {
  listener = *given;
  at::addGlobalCallback(
      at::RecordFunctionCallback(nullptr, on_end_of_scope).scopes({at::RecordScope::USER_SCOPE}));
  const auto add = [](at::RecordScope scope) {
    return at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                                     .needsInputs(listener.has_arguments != nullptr)
                                     .scopes({scope}));
  };
  for_ops = add(at::RecordScope::FUNCTION);
  for_ranges = add(at::RecordScope::USER_SCOPE);
  return &kTorch;
}
