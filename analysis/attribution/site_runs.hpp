#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/attribution/launch_table.hpp"

namespace kernmark {

// Numbers the runs of sites along one thread's launches. One run of a library call can launch several
// kernels, and a site's declared work counts once for them all.
class SiteRuns {
 public:
  // Whether a launch is the first in that run of a buffer's range.
  bool is_first_in(const Text* buffer, std::uint64_t range) {
    return std::exchange(buffers_[buffer].range, range) != range;
  }

  // A graph's loop runs a node many times, and all its `iteration`s come before those of the next node.
  std::uint64_t number(const Text* buffer, bool starts_site, std::uint64_t iteration,
                       std::uint64_t& runs_so_far) {
    if (!buffer) return 0;
    Last& last = buffers_[buffer];
    if (!starts_site && last.first != 0) return std::min(last.first + iteration, last.latest);
    last.latest = ++runs_so_far;
    if (iteration == 0) last.first = last.latest;
    return last.latest;
  }

 private:
  struct Last {
    std::uint64_t range = 0;
    std::uint64_t first = 0;  // the run of a loop's first iteration
    std::uint64_t latest = 0;
  };
  boost::unordered_flat_map<const Text*, Last> buffers_;
};

}  // namespace kernmark
