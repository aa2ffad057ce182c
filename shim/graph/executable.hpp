#pragma once

#include "shim/graph/graph_registry.hpp"

namespace kernmark {

// The labels in one executable graph, which outlives the graph that it was made from.
class Executable {
 public:
  // One whose making was not seen.
  Executable();
  explicit Executable(GraphSnapshot graph);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // For updates that succeeded. `node` is a handle from the graph that was instantiated. Each tells
  // whether a label changed.
  bool update(const GraphSnapshot& graph);
  bool update_child(NodeHandle node, const GraphSnapshot& child);
  bool update_kernel(NodeHandle node, const NodeLabel& label);

  // Numbered as the driver numbers them: the graph's own nodes, with gaps for destroyed ones; then the
  // graphs inside it, depth first, without gaps.
  NodeTable table() const;

 private:
  void index(GraphSnapshot& graph);

  GraphSnapshot graph_;
  std::unordered_map<NodeHandle, GraphSnapshot::Node*> by_handle_;
};

// The program and phase on which all kernels agree.
Label common_label(const NodeTable& table);

}  // namespace kernmark
