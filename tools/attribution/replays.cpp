#include "attribution/replays.hpp"

#include <algorithm>

#include "map/kernel_name.hpp"
#include "ranges/marks.hpp"

namespace kernmark {
namespace {

// The driver runs some copies and fills as kernels of its own.
bool is_transfer(const OperationName& name) {
  const std::string_view text = name.readable->view;
  return name.kind == OperationKind::transfer || text.starts_with("memcpy") || text.starts_with("memset");
}

bool is_same_kernel(const OperationName& name, const Text* in_driver) {
  if (name.kind != OperationKind::kernel || !in_driver) return false;
  if (name.in_driver == in_driver || name.readable == in_driver) return true;
  return !name.in_driver &&
         canonical_name(demangle(std::string(in_driver->view))) == canonical_name(name.readable->view);
}

}  // namespace

bool ReplayLabels::begin(std::uint64_t table_id, std::span<const Operation> operations, Time launched) {
  launched_ = launched;
  previous_ = {};
  table_ = nullptr;
  const auto found = trace_.node_tables.find(table_id);
  if (found == trace_.node_tables.end()) return true;
  // One misfit means that the numbers are off, also where equal kernels hide it.
  const bool all_fit = std::all_of(operations.begin(), operations.end(),
                                   [&](const Operation& each) { return fits(found->second, each); });
  if (all_fit) table_ = &found->second;
  return all_fit;
}

bool ReplayLabels::fits(const NodeTable& table, const Operation& operation) const {
  const std::uint32_t number = node_number(operation.graph_node);
  if (number >= table.size()) return !table.empty() && table.back().kind == NodeKind::unknown;
  const OperationName& name = trace_.names[operation.name];
  switch (table[number].kind) {
    case NodeKind::kernel:
      return is_same_kernel(name, table[number].kernel);
    case NodeKind::transfer:
      return is_transfer(name);
    case NodeKind::unknown:
      return true;
    case NodeKind::idle:
      break;
  }
  return false;
}

bool ReplayLabels::apply_node(Context& context, const Operation& operation) {
  const std::uint32_t number = node_number(operation.graph_node);
  const Context* origin = origins_.find(operation.graph_node, launched_);
  NodeLabel node;
  if (table_ && number < table_->size()) {
    node = (*table_)[number];
  } else if (origin) {
    node.label = origin->label;
    node.continues_site = std::exchange(previous_, node.label) == node.label && node.label.buffer;
  }
  if (origin) context.own_ranges = pool_.join(context.own_ranges, origin->own_ranges);
  // The launch's own program and phase are those on which all its kernels agree.
  const Label launch = context.label;
  const Text* program = view_of(launch.program) == kUnnamedGraph ? nullptr : launch.program;
  context.label = {node.label.program ? node.label.program : program,
                   node.label.phase ? node.label.phase : launch.phase,
                   pool_.join(launch.scope, node.label.scope), node.label.buffer};
  context.source = node.source;
  context.work = node.work;
  return !node.continues_site;
}

std::span<const DeclaredScope> ReplayLabels::declared_scopes(const Operation& operation) const {
  const std::uint32_t number = node_number(operation.graph_node);
  if (operation.graph_node == 0 || !table_ || number >= table_->size()) return {};
  return (*table_)[number].declared_scopes;
}

}  // namespace kernmark
