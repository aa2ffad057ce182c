#include "shim/session/graphs.hpp"

#include <pthread.h>

#include "shim/ranges/nvtx.hpp"

namespace kernmark {
namespace {

constinit std::mutex graph_mutex;

// Registered after the session's handlers, so fork() takes the two locks in their usual order.
[[gnu::constructor(kSessionForkPriority + 1)]] void prepare_for_fork() {
  pthread_atfork([] { graph_mutex.lock(); }, [] { graph_mutex.unlock(); }, [] { graph_mutex.unlock(); });
}

}  // namespace

std::unique_lock<std::mutex> Graphs::lock() { return std::unique_lock(graph_mutex); }

Graphs& Graphs::instance() {
  static auto* const graphs = new Graphs;
  return *graphs;
}

std::unique_ptr<Graphs::Entry>& Graphs::entry_for(const void* executable) {
  std::unique_ptr<Entry>& entry = executables_[executable];
  if (!entry) entry = std::make_unique<Entry>();
  return entry;
}

void Graphs::instantiate(const void* executable, GraphSnapshot graph) {
  destroy(executable);
  executables_[executable] = std::make_unique<Entry>(std::move(graph));
}

void Graphs::destroy(const void* executable) {
  if (executables_.erase(executable) > 0) epoch.fetch_add(1, std::memory_order_release);
}

ReplayFacts Graphs::facts_of(const void* executable, Session& session) {
  auto held = lock();
  Entry& entry = *entry_for(executable);
  if (entry.facts) return *entry.facts;

  NodeTable table = entry.labels.table();
  ReplayFacts facts{.label = common_label(table), .replays = &entry.replays};
  if (!facts.label.program) facts.label.program = session.intern(kUnnamedGraph);
  for (NodeLabel& node : table) {
    node.label = session.granularity().filter(node.label);
    if (!session.granularity().has(Level::buffer))
      node = {node.kind, node.kernel, node.label, nullptr, {}, false, node.declared_scopes};
  }
  const EncodedNodeTable encoded = encode_node_table(table);
  facts.table_id = encoded.id;
  entry.facts = facts;
  // A profiler keeps registered strings for good, so equal tables are handed over once.
  const bool is_new = published_.insert(encoded.id).second;
  held.unlock();
  if (is_new) publish_text(encoded.text);
  return facts;
}

const ReplayFacts& ReplayCache::facts_of(const void* executable, Session& session) {
  if (const std::uint64_t epoch = Graphs::epoch.load(std::memory_order_acquire); epoch != epoch_) {
    by_handle_.clear();
    epoch_ = epoch;
  }
  if (const auto known = by_handle_.find(executable); known != by_handle_.end()) return known->second;
  return by_handle_.emplace(executable, Graphs::instance().facts_of(executable, session)).first->second;
}

}  // namespace kernmark
