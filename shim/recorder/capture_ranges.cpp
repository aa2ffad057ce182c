#include "shim/recorder/capture_ranges.hpp"

#include <algorithm>

#include "core/formats/node_id.hpp"

namespace kernmark::recording {
namespace {

// A graph's records arrive after its destruction, so the least used graphs go, not the destroyed ones.
constexpr std::size_t kMostNodes = 1 << 19;

}  // namespace

const CaptureRanges::Origin* CaptureRanges::find(std::uint64_t node) const {
  const auto graph = graphs_.find(graph_id(node));
  if (graph == graphs_.end()) return nullptr;
  const auto found = graph->second.nodes.find(node_number(node));
  return found == graph->second.nodes.end() ? nullptr : &found->second;
}

void CaptureRanges::set(std::uint64_t node, Origin origin) {
  Graph& graph = graphs_[graph_id(node)];
  graph.last_use = now();
  if (origin.copied != 0) not_yet_updated_.insert(graph_id(node));
  if (graph.nodes.insert_or_assign(node_number(node), std::move(origin)).second) ++node_count_;
  if (node_count_ <= kMostNodes) return;
  const auto oldest =
      std::ranges::min_element(graphs_, {}, [](const auto& each) { return each.second.last_use; });
  node_count_ -= oldest->second.nodes.size();
  not_yet_updated_.erase(oldest->first);
  graphs_.erase(oldest);
}

void CaptureRanges::on_made(std::uint64_t node, std::shared_ptr<const CaptureRange> ranges) {
  if (!ranges) return;
  const std::lock_guard lock(mutex_);
  set(node, {std::move(ranges)});
}

void CaptureRanges::on_copied(std::uint64_t node, std::uint64_t original) {
  const std::lock_guard lock(mutex_);
  const Origin* source = find(original);
  // A copy is first reported as made, inside the ranges around the copying, which this overrules.
  if (source || find(node)) set(node, {source ? source->ranges : nullptr, now()});
}

void CaptureRanges::on_update() {
  const std::lock_guard lock(mutex_);
  for (const std::uint32_t graph : not_yet_updated_) graphs_.at(graph).valid_until = now();
  not_yet_updated_.clear();
}

std::optional<Time> CaptureRanges::valid_until(std::uint32_t graph) {
  const std::lock_guard lock(mutex_);
  const auto found = graphs_.find(graph);
  if (found == graphs_.end()) return std::nullopt;
  found->second.last_use = now();
  return found->second.valid_until;
}

std::vector<CapturedNode> CaptureRanges::nodes_of(std::uint32_t graph) {
  const std::lock_guard lock(mutex_);
  std::vector<CapturedNode> nodes;
  const auto found = graphs_.find(graph);
  if (found == graphs_.end()) return nodes;
  for (const auto& [number, origin] : found->second.nodes) {
    CapturedNode node{number};
    // A range that outlasts the instantiation, such as "warm-up", is about the capture and not the node.
    for (const CaptureRange* range = origin.ranges.get(); range; range = range->outer.get()) {
      if (range->end->load(std::memory_order_relaxed) <= origin.copied)
        node.texts.insert(node.texts.begin(), range->text);
    }
    if (!node.texts.empty()) nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace kernmark::recording
