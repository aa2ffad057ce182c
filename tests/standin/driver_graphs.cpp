// The stand-in driver's graphs. A replay records each node under the number that driver 580 gives it.
#include <cuda.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver.hpp"
#include "journal.hpp"

namespace standin {

struct Node;

struct Graph {
  std::vector<std::unique_ptr<Node>> nodes;  // null where one was destroyed
  std::uint64_t id = ++made;

  static inline std::uint64_t made = 1 << 20;  // above the executables' ids
};

struct Node {
  CUgraphNodeType type;
  const Kernel* kernel = nullptr;
  std::vector<Graph*> bodies;
  Graph* owner = nullptr;
  const Node* original = nullptr;

  ~Node() {
    for (const Graph* body : bodies) delete body;
  }
};

namespace {

struct Capture {
  Graph* graph;
  Node* last = nullptr;
  std::optional<std::size_t> recaptured;  // how many nodes, if the graph is being captured again
};

// Never destroyed, and for one thread at a time.
auto& captures = *new std::map<void*, Capture>;
auto& executables = *new std::map<const void*, unsigned>;
unsigned executables_made = 0;
bool tells_ids = false;

Node* add(Graph* graph, CUgraphNodeType type, const Kernel* kernel = nullptr) {
  Node* node = graph->nodes.emplace_back(new Node{type, kernel}).get();
  node->owner = graph;
  observer().node(graph->id << 32U | (graph->nodes.size() - 1), 0);
  return node;
}

std::vector<Node*> live_nodes(const Graph* graph) {
  std::vector<Node*> live;
  for (const auto& node : graph->nodes) {
    if (node) live.push_back(node.get());
  }
  return live;
}

Graph* copy_of(const Graph* graph) {
  auto* copy = new Graph;
  for (const auto& node : graph->nodes) {
    if (!node) {
      copy->nodes.emplace_back();
      continue;
    }
    Node* twin = add(copy, node->type, node->kernel);
    twin->original = node.get();
    for (const Graph* body : node->bodies) twin->bodies.push_back(copy_of(body));
  }
  return copy;
}

Result update(Graph* target, const Graph* source) {
  const std::vector<Node*> targets = live_nodes(target);
  const std::vector<Node*> sources = live_nodes(source);
  if (targets.size() != sources.size()) return kInvalidValue;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    targets[index]->kernel = sources[index]->kernel;
    if (!targets[index]->bodies.empty()) update(targets[index]->bodies[0], sources[index]->bodies.at(0));
  }
  return kSuccess;
}

Node* twin_in(Graph* executable, const Node* original) {
  const std::vector<Node*> nodes = live_nodes(executable);
  return *std::find_if(nodes.begin(), nodes.end(),
                       [&](const Node* node) { return node->original == original; });
}

void replay(const Graph* graph, unsigned id, bool keeps_gaps, unsigned& number) {
  for (const auto& node : graph->nodes) {
    if (node && (node->kernel || node->type == CU_GRAPH_NODE_TYPE_MEMSET)) {
      std::array<char, 32> place{};
      std::snprintf(place.data(), place.size(), "%u,%u", id, number);
      record("node", place.data(), node->kernel ? node->kernel->name.data() : "");
      observer().work(node->kernel, std::uint64_t{id} << 32U | number);
    }
    if (node || keeps_gaps) ++number;
  }
  for (const auto& node : graph->nodes) {
    for (std::size_t body = 0; node && body < node->bodies.size(); ++body)
      replay(node->bodies[body], id, false, number);
  }
}

Result launch_graph(const char* entry, const Graph* executable) {
  record("graph", entry);
  unsigned number = 0;
  return observed(
      "cuGraphLaunch",
      [&] {
        if (executables.contains(executable)) replay(executable, executables.at(executable), true, number);
        return kSuccess;
      },
      executable);
}

const Kernel* kernel_in(const auto& parameters) {
  return reinterpret_cast<const Kernel*>(parameters.func ? static_cast<void*>(parameters.func)
                                                         : parameters.kern);
}

template <class Value>
Result give(Value* out, std::type_identity_t<Value> value) {
  *out = std::move(value);
  return kSuccess;
}

}  // namespace

bool capture(void* stream, const Kernel* kernel) {
  if (!stream || !captures.contains(stream)) return false;
  Capture& active = captures.at(stream);
  if (active.recaptured) {
    (active.last = live_nodes(active.graph).at((*active.recaptured)++))->kernel = kernel;
    return true;
  }
  active.last = add(active.graph, kernel ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEMSET, kernel);
  return true;
}

// NOLINTBEGIN(readability-identifier-naming)
// cuda.h declares these functions with other types, so they get their C names through the assembler.
#define STANDIN_EXPORT(name, ...)                 \
  Result exported_##name(__VA_ARGS__) asm(#name); \
  Result exported_##name(__VA_ARGS__)

using Size = std::size_t;
using KernelParameters = CUDA_KERNEL_NODE_PARAMS_v2;

STANDIN_EXPORT(cuGraphLaunch, const Graph* executable, void*) {
  return launch_graph("cuGraphLaunch", executable);
}
STANDIN_EXPORT(cuGraphLaunch_ptsz, const Graph* executable, void*) {
  return launch_graph("cuGraphLaunch_ptsz", executable);
}

STANDIN_EXPORT(cuStreamBeginCapture_v2, void* stream, int) { return give(&captures[stream], {new Graph}); }
STANDIN_EXPORT(cuStreamBeginRecaptureToGraph, void* stream, int, Graph* graph, void*, void*) {
  return give(&captures[stream], {graph, nullptr, 0});
}
// With nowhere to put the graph, the capture fails, as one that was invalidated does.
STANDIN_EXPORT(cuStreamEndCapture, void* stream, Graph** graph) {
  Graph* made = captures.extract(stream).mapped().graph;
  if (graph) return give(graph, made);
  delete made;
  return kInvalidValue;
}
STANDIN_EXPORT(cuStreamGetCaptureInfo_v2, void* stream, int* status, void*, Graph** graph, Node*** last,
               Size* count) {
  record("query");
  if (!captures.contains(stream)) return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
  Capture& active = captures.at(stream);
  *graph = active.graph;
  *last = &active.last;
  *count = active.last ? 1 : 0;
  return give(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}
STANDIN_EXPORT(cuStreamIsCapturing, void* stream, int* status) {
  return give(status,
              captures.contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
STANDIN_EXPORT(cuMemsetD8Async, std::uint64_t, unsigned char, Size, void* stream) {
  return observed("cuMemsetD8Async", [&] {
    if (capture(stream, nullptr)) return kSuccess;
    record("fill");
    observer().work(nullptr, 0);
    return kSuccess;
  });
}

STANDIN_EXPORT(cuMemcpyBatchAsync_v2, void*, void*, void*, Size, void*, void*, Size, void* stream) {
  return exported_cuMemsetD8Async(0, 0, 1, stream);
}

STANDIN_EXPORT(cuGraphCreate, Graph** graph, unsigned) { return give(graph, new Graph); }
STANDIN_EXPORT(cuGraphClone, Graph** clone, const Graph* graph) { return give(clone, copy_of(graph)); }
STANDIN_EXPORT(cuGraphDestroy, const Graph* graph) {
  delete graph;
  return kSuccess;
}
STANDIN_EXPORT(cuGraphAddEmptyNode, Node** node, Graph* graph, void*, Size) {
  return give(node, add(graph, CU_GRAPH_NODE_TYPE_EMPTY));
}
STANDIN_EXPORT(cuGraphAddMemcpyNode, Node** node, Graph* graph, void*, Size, void*, void*) {
  return observed("cuGraphAddMemcpyNode", [&] { return give(node, add(graph, CU_GRAPH_NODE_TYPE_MEMCPY)); });
}
STANDIN_EXPORT(cuGraphAddKernelNode_v2, Node** node, Graph* graph, void*, Size,
               const KernelParameters* parameters) {
  return give(node, add(graph, CU_GRAPH_NODE_TYPE_KERNEL, kernel_in(*parameters)));
}
// Stands for a way to add a node that the shim does not watch.
STANDIN_EXPORT(standinAddKernelNode, Node** node, Graph* graph, const Kernel* kernel) {
  return give(node, add(graph, CU_GRAPH_NODE_TYPE_KERNEL, kernel));
}
STANDIN_EXPORT(cuGraphAddChildGraphNode, Node** node, Graph* graph, void*, Size, const Graph* child) {
  *node = add(graph, CU_GRAPH_NODE_TYPE_GRAPH);
  return give(&(*node)->bodies, {copy_of(child)});
}
STANDIN_EXPORT(cuGraphAddNode_v2, Node** node, Graph* graph, void*, void*, Size,
               CUgraphNodeParams* parameters) {
  if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return give(node, add(graph, parameters->type, kernel_in(parameters->kernel)));
  *node = add(graph, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  while ((*node)->bodies.size() < parameters->conditional.size) (*node)->bodies.push_back(new Graph);
  return give(&parameters->conditional.phGraph_out, reinterpret_cast<CUgraph*>((*node)->bodies.data()));
}
STANDIN_EXPORT(cuGraphAddNode_v3, Node** node, Graph* graph, void*, void*, Size,
               CUgraphNodeParams* parameters) {
  return give(node, add(graph, parameters->type, kernel_in(parameters->kernel)));
}
// Stands for a driver that skips a number, which only its ids show.
STANDIN_EXPORT(standinSkipNumber, Graph* graph) {
  graph->nodes.emplace_back();
  tells_ids = true;
  return kSuccess;
}
STANDIN_EXPORT(cuGraphNodeGetToolsId, const Node* node, std::uint64_t* id) {
  if (!tells_ids) return kInvalidValue;
  const auto& nodes = node->owner->nodes;
  const auto number = std::ranges::find(nodes, node, &std::unique_ptr<Node>::get) - nodes.begin();
  return give(id, node->owner->id << 32U | static_cast<std::uint64_t>(number));
}
STANDIN_EXPORT(cuGraphKernelNodeSetParams_v2, Node* node, const KernelParameters* parameters) {
  return give(&node->kernel, kernel_in(*parameters));
}
STANDIN_EXPORT(cuGraphDestroyNode, Node* node) {
  auto& nodes = node->owner->nodes;
  std::find_if(nodes.begin(), nodes.end(), [&](const auto& each) { return each.get() == node; })->reset();
  return kSuccess;
}

STANDIN_EXPORT(cuGraphGetNodes, const Graph* graph, Node** nodes, Size* count) {
  record("query");
  const std::vector<Node*> live = live_nodes(graph);
  if (nodes) std::copy(live.begin(), live.end(), nodes);
  return give(count, live.size());
}
// Every graph is a chain, which runs backwards if its first kernel is called "last".
STANDIN_EXPORT(cuGraphGetEdges, const Graph* graph, Node** from, Node** to, Size* count) {
  std::vector<Node*> chain = live_nodes(graph);
  if (chain.empty()) return give(count, 0);
  if (chain[0]->kernel && chain[0]->kernel->name.data() == std::string("last"))
    std::reverse(chain.begin(), chain.end());
  if (from) std::copy(chain.begin(), chain.end() - 1, from);
  if (to) std::copy(chain.begin() + 1, chain.end(), to);
  return give(count, chain.size() - 1);
}
STANDIN_EXPORT(cuGraphNodeGetType, const Node* node, CUgraphNodeType* type) { return give(type, node->type); }
STANDIN_EXPORT(cuGraphChildGraphNodeGetGraph, const Node* node, Graph** child) {
  return give(child, node->bodies.at(0));
}

STANDIN_EXPORT(cuGraphInstantiateWithFlags, Graph** executable, const Graph* graph, unsigned long long) {
  executables[*executable = copy_of(graph)] = ++executables_made;
  for (std::uint64_t number = 0; number < graph->nodes.size(); ++number)
    observer().node(std::uint64_t{executables_made} << 32U | number, graph->id << 32U | number);
  return kSuccess;
}
STANDIN_EXPORT(cuGraphExecUpdate_v2, Graph* executable, const Graph* graph, void*) {
  return observed("cuGraphExecUpdate_v2", [&] { return update(executable, graph); });
}
STANDIN_EXPORT(cuGraphExecKernelNodeSetParams_v2, Graph* executable, const Node* node,
               const KernelParameters* parameters) {
  return give(&twin_in(executable, node)->kernel, kernel_in(*parameters));
}
STANDIN_EXPORT(cuGraphExecChildGraphNodeSetParams, Graph* executable, const Node* node, const Graph* child) {
  return update(twin_in(executable, node)->bodies.at(0), child);
}
STANDIN_EXPORT(cuGraphExecDestroy, const Graph* executable) {
  executables.erase(executable);
  delete executable;
  return kSuccess;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace standin
