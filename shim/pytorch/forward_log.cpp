#include "shim/pytorch/forward_log.hpp"

#include <array>

namespace kernmark::pytorch::forward_log {
namespace {

// The key is 0 while the entry is being written, so a reader that sees it before and after has a whole one.
struct Entry {
  std::atomic<std::uint64_t> key;
  std::atomic<Module*> module;
  std::atomic<Module*> checkpointer;
  std::atomic<const SourceLine*> source;
  std::atomic<bool> is_recallable;
};
std::array<Entry, 1U << 18U> entries{};

// Threads are numbered from 1.
std::uint64_t key_of(std::uint64_t thread, std::uint64_t number) { return thread << 40U ^ number; }

// Each thread counts from 0, so they start at different entries.
Entry& entry_of(std::uint64_t thread, std::uint64_t number) {
  return entries[(thread * 100'003 + number) % entries.size()];
}

}  // namespace

void note(std::uint64_t thread, std::uint64_t sequence_number, const CodeLocation& location,
          bool is_recallable) {
  Entry& entry = entry_of(thread, sequence_number);
  entry.key.store(0, std::memory_order_relaxed);
  entry.module.store(location.module, std::memory_order_release);
  entry.checkpointer.store(location.checkpointer, std::memory_order_release);
  entry.source.store(location.source, std::memory_order_release);
  entry.is_recallable.store(is_recallable, std::memory_order_release);
  entry.key.store(key_of(thread, sequence_number), std::memory_order_release);
}

CodeLocation find(const KernmarkNode& node) {
  const Entry& entry = entry_of(node.thread, node.sequence_number);
  const std::uint64_t key = key_of(node.thread, node.sequence_number);
  if (entry.key != key) return {};
  const CodeLocation location{entry.module, entry.checkpointer, entry.source};
  return entry.key == key ? location : CodeLocation{};
}

bool is_recallable(const KernmarkNode& node) {
  return entry_of(node.thread, node.sequence_number).is_recallable;
}

}  // namespace kernmark::pytorch::forward_log
