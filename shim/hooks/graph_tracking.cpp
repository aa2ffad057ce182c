#include "shim/hooks/graph_tracking.hpp"

#include <map>

#include "core/base/guarded.hpp"
#include "shim/context/graphs.hpp"
#include "shim/context/launch.hpp"
#include "shim/hooks/graph_inspector.hpp"
#include "shim/hooks/kernel_names.hpp"

namespace kernmark {
namespace {

struct Tracked {
  GraphRegistry registry;
  // By the stream that began them: the graph that the driver made for the capture, or null.
  std::map<std::pair<CUstream, pthread_t>, CUgraph> captures;
};

// Never destroyed: graphs are destroyed from exit handlers.
Tracked& tracked(GraphInspector& inspector) {
  static auto* const instance = new Tracked{GraphRegistry(inspector)};
  return *instance;
}

template <class Work>
void tracking(Work work) noexcept {
  guarded([&] {
    GraphInspector& inspector = driver_graph_inspector();
    const auto lock = Graphs::lock();
    work(tracked(inspector));
  });
}

void count_captures(const Tracked& state) {
  captures_in_progress = state.captures.size();
  note_capturing(!state.captures.empty());
}

std::pair<CUstream, pthread_t> capture_key(CUstream stream) {
  return {stream, stream == CU_STREAM_PER_THREAD ? pthread_self() : pthread_t{}};
}

}  // namespace

CapturedNode last_captured_node(CUstream stream) noexcept {
  CapturedNode captured;
  guarded([&] {
    const CaptureState state = capture_state_of(stream);
    if (state.last_nodes.size() == 1) captured = {state.graph, state.last_nodes.front()};
  });
  return captured;
}

void on_capture_begun(CUstream stream, bool into_new_graph) noexcept {
  CUgraph made = nullptr;
  if (into_new_graph) guarded([&] { made = capture_state_of(stream).graph; });
  tracking([&](Tracked& state) {
    if (made) state.registry.start(made);
    state.captures[capture_key(stream)] = made;
    count_captures(state);
  });
}

void on_recapture_begun(CUgraph graph) noexcept {
  tracking([&](Tracked& state) { state.registry.clear_labels(graph); });
}

void after_capture_end(CUstream stream, bool succeeded) noexcept {
  bool goes_on = false;
  if (!succeeded)
    guarded([&] { goes_on = capture_state_of(stream).status != CU_STREAM_CAPTURE_STATUS_NONE; });
  if (goes_on) return;
  tracking([&](Tracked& state) {
    const auto capture = state.captures.extract(capture_key(stream));
    count_captures(state);
    // The driver destroys the graph of a failed capture.
    if (capture && capture.mapped() && !succeeded) state.registry.forget(capture.mapped());
  });
}

void on_graph_created(CUgraph graph) noexcept {
  tracking([&](Tracked& state) { state.registry.start(graph); });
}

void on_graph_cloned(CUgraph copy, CUgraph original) noexcept {
  tracking([&](Tracked& state) { state.registry.clone(copy, original); });
}

void before_graph_destroy(CUgraph graph) noexcept {
  tracking([&](Tracked& state) { state.registry.forget(graph); });
}

void on_node_added(CUgraph graph, CUgraphNode node, const NodeLabel& label) noexcept {
  tracking([&](Tracked& state) { state.registry.add_node(graph, node, label); });
}

void on_child_set(CUgraph graph, CUgraphNode node, CUgraph source) noexcept {
  tracking([&](Tracked& state) {
    if (const GraphHandle owner = graph ? graph : state.registry.graph_of(node))
      state.registry.add_child(owner, node, source);
  });
}

void on_conditional_added(CUgraph graph, CUgraphNode node, const CUgraph* bodies, unsigned count) noexcept {
  if (bodies)
    tracking([&](Tracked& state) {
      state.registry.add_conditional(graph, node, std::vector<GraphHandle>(bodies, bodies + count));
    });
}

void on_kernel_set(CUgraphNode node, const void* kernel) noexcept {
  const NodeLabel label = label_out_of_order(kernel, {ask_driver_for_name});
  tracking([&](Tracked& state) {
    NodeLabel* present = state.registry.label_of(node);
    if (present && !present->is_same_kernel(label)) *present = label;
  });
}

const void* before_node_destroy(CUgraphNode node) noexcept {
  GraphHandle graph = nullptr;
  tracking([&](Tracked& state) { graph = state.registry.prepare_removal(node); });
  return graph;
}

void on_node_destroyed(const void* graph, CUgraphNode node) noexcept {
  if (graph) tracking([&](Tracked& state) { state.registry.remove_node(graph, node); });
}

void on_instantiated(CUgraphExec executable, CUgraph graph) noexcept {
  // The framework may need the GIL, so it is asked before the graphs are locked.
  const Scope* module = FrameworkLabels::ask_even_if_paused({Occasion::Kind::program}).label.scope;
  tracking([&](Tracked& state) {
    Graphs::instance().instantiate(executable, state.registry.snapshot(graph), module);
  });
}

void on_executable_updated(CUgraphExec executable, CUgraph graph) noexcept {
  tracking([&](Tracked& state) {
    Graphs::instance().update(
        executable, [&](Executable& labels) { return labels.update(state.registry.snapshot(graph)); });
  });
}

void on_executable_child_set(CUgraphExec executable, CUgraphNode node, CUgraph child) noexcept {
  tracking([&](Tracked& state) {
    Graphs::instance().update(executable, [&](Executable& labels) {
      return labels.update_child(node, state.registry.snapshot(child));
    });
  });
}

void on_executable_kernel_set(CUgraphExec executable, CUgraphNode node, const void* kernel) noexcept {
  const NodeLabel label = label_out_of_order(kernel, {ask_driver_for_name});
  tracking([&](Tracked&) {
    Graphs::instance().update(executable,
                              [&](Executable& labels) { return labels.update_kernel(node, label); });
  });
}

void before_executable_destroy(CUgraphExec executable) noexcept {
  tracking([&](Tracked&) { Graphs::instance().destroy(executable); });
}

}  // namespace kernmark
