#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "shim/recorder/thread_log.hpp"

namespace kernmark::recording {

// The application's own ranges around the making of each graph node, for the periods that replay it.
class CaptureRanges {
 public:
  void on_made(std::uint64_t node, std::shared_ptr<const CaptureRange> ranges);
  void on_copied(std::uint64_t node, std::uint64_t original);
  // Any executable may have other nodes from now on.
  void on_update();

  // Nothing for a graph with no such ranges.
  std::optional<Time> valid_until(std::uint32_t graph);
  std::vector<CapturedNode> nodes_of(std::uint32_t graph);

 private:
  struct Origin {
    std::shared_ptr<const CaptureRange> ranges;
    Time copied = 0;
  };
  struct Graph {
    std::unordered_map<std::uint32_t, Origin> nodes;
    Time valid_until = std::numeric_limits<Time>::max();
    Time last_use = 0;
  };

  const Origin* find(std::uint64_t node) const;
  void set(std::uint64_t node, Origin origin);

  std::mutex mutex_;
  std::map<std::uint32_t, Graph> graphs_;
  std::set<std::uint32_t> not_yet_updated_;
  std::size_t node_count_ = 0;
};

}  // namespace kernmark::recording
