// What the hooks on graphs and stream capture do. `Rest` stands for parameters that are only passed on.
#pragma once

#include <tuple>

#include "shim/hooks/driver.hpp"
#include "shim/hooks/graph_tracking.hpp"

namespace kernmark {

using Nodes = const CUgraphNode*;
using Edges = const CUgraphEdgeData*;

// These node types are newer than the oldest headers that kernmark builds with.
inline constexpr int kCopyBatchNode = 14;
inline constexpr int kFabricCopyBatchNode = 18;

inline const void* kernel_of(const CUDA_KERNEL_NODE_PARAMS_v1& parameters) { return parameters.func; }
const void* kernel_of(const auto& parameters) {
  return parameters.func ? static_cast<const void*>(parameters.func) : parameters.kern;
}

// Passes the driver's result on, and runs `then` if it is a success.
template <class Then>
CUresult on_success(CUresult result, Then then) {
  if (result == CUDA_SUCCESS) then();
  return result;
}

template <Streams S>
CUresult begin_capture(Real<CUstream, CUstreamCaptureMode> real, CUstream stream, CUstreamCaptureMode mode) {
  return on_success(real(stream, mode), [&] { on_capture_begun(capturable(stream, S), true); });
}

template <Streams S>
CUresult begin_capture_to_graph(Real<CUstream, CUgraph, Nodes, Edges, std::size_t, CUstreamCaptureMode> real,
                                CUstream stream, CUgraph graph, Nodes after, Edges edges, std::size_t count,
                                CUstreamCaptureMode mode) {
  return on_success(real(stream, graph, after, edges, count, mode),
                    [&] { on_capture_begun(capturable(stream, S), false); });
}

template <Streams S>
CUresult begin_recapture(Real<CUstream, CUstreamCaptureMode, CUgraph, void*, void*> real, CUstream stream,
                         CUstreamCaptureMode mode, CUgraph graph, void* callback, void* data) {
  return on_success(real(stream, mode, graph, callback, data), [&] {
    on_recapture_begun(graph);
    on_capture_begun(capturable(stream, S), false);
  });
}

template <Streams S>
CUresult end_capture(Real<CUstream, CUgraph*> real, CUstream stream, CUgraph* graph) {
  const CUresult result = real(stream, graph);
  if (CUstream captured = capturable(stream, S)) after_capture_end(captured, result == CUDA_SUCCESS);
  return result;
}

// A batch of copies may leave records of any kind, so its node's are not checked.
inline NodeLabel label_batch() {
  NodeLabel label = label_transfer();
  label.kind = NodeKind::unknown;
  return label;
}

// A copy or a memset, whose last parameter is its stream. As a node, it gets the ranges that are open.
template <Streams S, NodeLabel (*LabelNode)(), class... Arguments>
CUresult labelled_transfer(Real<Arguments...> real, Arguments... arguments) {
  return label_transfer_call([&] {
    return on_success(real(arguments...), [&] {
      const CapturedNode made =
          node_if_captured(std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)), S);
      if (made.node) on_node_added(made.graph, made.node, LabelNode());
    });
  });
}

template <Streams S, class... Arguments>
inline constexpr auto transfer = labelled_transfer<S, label_transfer, Arguments...>;
template <Streams S>
inline constexpr auto copy = transfer<S, CUdeviceptr, CUdeviceptr, std::size_t, CUstream>;
template <Streams S>
inline constexpr auto copy_as_described = transfer<S, const void*, CUstream>;
template <Streams S>
inline constexpr auto memset_bytes = transfer<S, CUdeviceptr, unsigned char, std::size_t, CUstream>;
template <Streams S>
inline constexpr auto memset_words = transfer<S, CUdeviceptr, unsigned, std::size_t, CUstream>;

template <Streams S>
inline constexpr auto copy_to_peer =
    transfer<S, CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, std::size_t, CUstream>;
template <Streams S>
inline constexpr auto memset_rows =
    transfer<S, CUdeviceptr, std::size_t, unsigned char, std::size_t, std::size_t, CUstream>;

template <Streams S>
inline constexpr auto copy_with_attributes =
    transfer<S, CUdeviceptr, CUdeviceptr, std::size_t, void*, CUstream>;
template <Streams S>
inline constexpr auto copy_3d_with_attributes = transfer<S, void*, unsigned long long, CUstream>;
template <Streams S>
inline constexpr auto copy_batch =
    labelled_transfer<S, label_batch, void*, void*, void*, std::size_t, void*, void*, std::size_t, CUstream>;
template <Streams S>
inline constexpr auto copy_3d_batch =
    labelled_transfer<S, label_batch, std::size_t, void*, unsigned long long, CUstream>;

// One with no stream cannot be captured.
template <class... Arguments>
CUresult blocking_transfer(Real<Arguments...> real, Arguments... arguments) {
  return label_transfer_call([&] { return real(arguments...); });
}

inline CUresult create_graph(Real<CUgraph*, unsigned> real, CUgraph* graph, unsigned flags) {
  return on_success(real(graph, flags), [&] { on_graph_created(*graph); });
}

inline CUresult clone_graph(Real<CUgraph*, CUgraph> real, CUgraph* clone, CUgraph original) {
  return on_success(real(clone, original), [&] { on_graph_cloned(*clone, original); });
}

// Before the call, since another thread may be given the handle before it returns.
inline CUresult destroy_graph(Real<CUgraph> real, CUgraph graph) {
  before_graph_destroy(graph);
  return real(graph);
}

// Adding a kernel node takes the thread one site further, as a launch does.
template <class Call>
CUresult label_kernel_node(const void* kernel, CUgraph graph, const CUgraphNode* node, Call call) {
  is_adding_node = true;
  ThreadState* thread = begin_kernel_launch(kernel, kAskDriver);
  is_adding_node = false;
  const CUresult result = call();
  if (thread && result == CUDA_SUCCESS) on_node_added(graph, *node, label_in_flight(*thread));
  end_launch(thread, result == CUDA_SUCCESS ? Outcome::became_node : Outcome::failed);
  return result;
}

template <class Parameters>
CUresult add_kernel_node(Real<CUgraphNode*, CUgraph, Nodes, std::size_t, const Parameters*> real,
                         CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count,
                         const Parameters* parameters) {
  return label_kernel_node(parameters ? kernel_of(*parameters) : nullptr, graph, node,
                           [&] { return real(node, graph, after, count, parameters); });
}

template <class... Rest>
CUresult add_transfer_node(Real<CUgraphNode*, CUgraph, Rest...> real, CUgraphNode* node, CUgraph graph,
                           Rest... rest) {
  return on_success(real(node, graph, rest...), [&] { on_node_added(graph, *node, label_transfer()); });
}

inline CUresult add_child_node(Real<CUgraphNode*, CUgraph, Nodes, std::size_t, CUgraph> real,
                               CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count,
                               CUgraph child) {
  return on_success(real(node, graph, after, count, child), [&] { on_child_set(graph, *node, child); });
}

template <class Call>
CUresult add_any_node(const CUgraphNode* node, CUgraph graph, const CUgraphNodeParams* parameters,
                      Call call) {
  if (!parameters) return call();
  if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
    return label_kernel_node(kernel_of(parameters->kernel), graph, node, call);
  return on_success(call(), [&] {
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH) on_child_set(graph, *node, parameters->graph.graph);
    if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      on_conditional_added(graph, *node, parameters->conditional.phGraph_out, parameters->conditional.size);
    }
    if (parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY || parameters->type == CU_GRAPH_NODE_TYPE_MEMSET) {
      on_node_added(graph, *node, label_transfer());
    }
    if (const int type = parameters->type; type == kCopyBatchNode || type == kFabricCopyBatchNode)
      on_node_added(graph, *node, label_batch());
  });
}

inline CUresult add_node(Real<CUgraphNode*, CUgraph, Nodes, std::size_t, CUgraphNodeParams*> real,
                         CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count,
                         CUgraphNodeParams* parameters) {
  return add_any_node(node, graph, parameters, [&] { return real(node, graph, after, count, parameters); });
}

inline CUresult add_node_with_edges(
    Real<CUgraphNode*, CUgraph, Nodes, Edges, std::size_t, CUgraphNodeParams*> real, CUgraphNode* node,
    CUgraph graph, Nodes after, Edges edges, std::size_t count, CUgraphNodeParams* parameters) {
  return add_any_node(node, graph, parameters,
                      [&] { return real(node, graph, after, edges, count, parameters); });
}

template <class Parameters>
CUresult set_kernel(Real<CUgraphNode, const Parameters*> real, CUgraphNode node,
                    const Parameters* parameters) {
  return on_success(real(node, parameters), [&] { on_kernel_set(node, kernel_of(*parameters)); });
}

inline CUresult set_node(Real<CUgraphNode, CUgraphNodeParams*> real, CUgraphNode node,
                         CUgraphNodeParams* parameters) {
  return on_success(real(node, parameters), [&] {
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL) on_kernel_set(node, kernel_of(parameters->kernel));
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH) on_child_set(nullptr, node, parameters->graph.graph);
  });
}

inline CUresult destroy_node(Real<CUgraphNode> real, CUgraphNode node) {
  const void* graph = before_node_destroy(node);
  return on_success(real(node), [&] { on_node_destroyed(graph, node); });
}

template <class... Rest>
CUresult instantiate(Real<CUgraphExec*, CUgraph, Rest...> real, CUgraphExec* executable, CUgraph graph,
                     Rest... rest) {
  return on_success(real(executable, graph, rest...), [&] { on_instantiated(*executable, graph); });
}

template <Streams>
inline constexpr auto instantiate_with_parameters = instantiate<void*>;

template <class... Rest>
CUresult update_executable(Real<CUgraphExec, CUgraph, Rest...> real, CUgraphExec executable, CUgraph graph,
                           Rest... rest) {
  return on_success(real(executable, graph, rest...), [&] { on_executable_updated(executable, graph); });
}

template <class Parameters>
CUresult set_executable_kernel(Real<CUgraphExec, CUgraphNode, const Parameters*> real, CUgraphExec executable,
                               CUgraphNode node, const Parameters* parameters) {
  return on_success(real(executable, node, parameters),
                    [&] { on_executable_kernel_set(executable, node, kernel_of(*parameters)); });
}

inline CUresult set_executable_child(Real<CUgraphExec, CUgraphNode, CUgraph> real, CUgraphExec executable,
                                     CUgraphNode node, CUgraph child) {
  return on_success(real(executable, node, child), [&] { on_executable_child_set(executable, node, child); });
}

inline CUresult set_executable_node(Real<CUgraphExec, CUgraphNode, CUgraphNodeParams*> real,
                                    CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  return on_success(real(executable, node, parameters), [&] {
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
      on_executable_kernel_set(executable, node, kernel_of(parameters->kernel));
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
      on_executable_child_set(executable, node, parameters->graph.graph);
  });
}

inline CUresult destroy_executable(Real<CUgraphExec> real, CUgraphExec executable) {
  before_executable_destroy(executable);
  return real(executable);
}

}  // namespace kernmark
