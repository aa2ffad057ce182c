// The place of each op that has made a node of autograd's graph, for the thread that runs the node later. It
// takes no lock. It remembers the last 262,144 nodes, and an older one has no place.
#pragma once

#include "shim/pytorch/code_location.hpp"

namespace kernmark::pytorch::forward_log {

void note(std::uint64_t thread, std::uint64_t sequence_number, const CodeLocation& location,
          bool is_recallable);
CodeLocation find(const KernmarkNode& node);
// Whether it would have been noted by now without the op hooks, which is so once its thread has launched
// again.
bool is_recallable(const KernmarkNode& node);

}  // namespace kernmark::pytorch::forward_log
