#include "analysis/attribution/launches.hpp"

#include <algorithm>

namespace kernmark {
namespace {

struct Replay {
  Time start;
  Time end;
  std::uint32_t correlation;
};

bool is_orphan(const Operation& operation) { return operation.graph_node != 0 && operation.correlation == 0; }

// By graph, in order of time.
std::unordered_map<std::uint32_t, std::vector<Replay>> replays_in(const std::vector<Operation>& by_time) {
  std::unordered_map<std::uint32_t, std::vector<Replay>> replays;
  for (const Operation& operation : by_time) {
    if (operation.graph_node == 0 || is_orphan(operation)) continue;
    std::vector<Replay>& of_graph = replays[graph_id(operation.graph_node)];
    if (of_graph.empty() || of_graph.back().correlation != operation.correlation) {
      of_graph.push_back({operation.start, operation.end, operation.correlation});
    }
    of_graph.back().end = std::max(of_graph.back().end, operation.end);
  }
  return replays;
}

// Kernels in a conditional body have no correlation. One executable's replays never overlap, so time
// tells which they belong to.
void adopt_orphans(std::vector<Operation>& operations) {
  if (std::none_of(operations.begin(), operations.end(), is_orphan)) return;
  std::sort(operations.begin(), operations.end(),
            [](const Operation& a, const Operation& b) { return a.start < b.start; });
  auto replays = replays_in(operations);
  std::unordered_map<std::uint32_t, bool> body_comes_first;
  for (Operation& operation : operations) {
    if (!is_orphan(operation)) continue;
    const std::vector<Replay>& of_graph = replays[graph_id(operation.graph_node)];
    if (of_graph.empty()) continue;
    auto owner = std::partition_point(of_graph.begin(), of_graph.end(),
                                      [&](const Replay& replay) { return replay.start <= operation.start; });
    const bool may_lead =
        body_comes_first.try_emplace(graph_id(operation.graph_node), owner == of_graph.begin()).first->second;
    const bool leads =
        owner == of_graph.begin() || (may_lead && owner != of_graph.end() &&
                                      owner->start - operation.end < operation.start - (owner - 1)->end);
    operation.correlation = (leads ? owner : owner - 1)->correlation;
  }
}

}  // namespace

std::vector<Launch> pair_calls_with_operations(ProcessTrace& process) {
  std::vector<Operation>& operations = process.operations;
  std::vector<ApiCall> calls = std::move(process.calls);
  adopt_orphans(operations);
  std::sort(operations.begin(), operations.end(), [](const Operation& a, const Operation& b) {
    return std::tie(a.correlation, a.graph_node, a.start) < std::tie(b.correlation, b.graph_node, b.start);
  });
  // Of a runtime call and the driver call inside it, the outer comes first.
  std::sort(calls.begin(), calls.end(), [](const ApiCall& a, const ApiCall& b) {
    return std::tie(a.correlation, a.start) < std::tie(b.correlation, b.start);
  });

  std::vector<Launch> launches;
  auto call = calls.begin();
  for (std::uint32_t first = 0, last = 0; first < operations.size(); first = last) {
    const std::uint32_t correlation = operations[first].correlation;
    while (last < operations.size() && operations[last].correlation == correlation) ++last;
    while (call != calls.end() && call->correlation < correlation) ++call;
    if (correlation != 0 && call != calls.end() && call->correlation == correlation)
      launches.push_back({*call, first, last - first});
  }
  std::sort(launches.begin(), launches.end(), [](const Launch& a, const Launch& b) {
    return std::tie(a.call.thread, a.call.start) < std::tie(b.call.thread, b.call.start);
  });
  return launches;
}

}  // namespace kernmark
