#pragma once

#include "analysis/account/peaks.hpp"
#include "analysis/steps/view.hpp"

namespace kernmark {

// What a serving engine's chosen steps add up to, as they were profiled. Stalls count, since requests wait
// for them too.
struct Serving {
  struct Phase {
    Batch::Phase phase;
    std::uint64_t steps = 0;
    Time ns = 0;
    Time p50_ns = 0;
    Time p99_ns = 0;
    std::uint32_t median_requests = 0;
    std::uint64_t tokens = 0;
    std::uint64_t padded = 0;

    double tokens_per_second() const {
      return 1e9 * static_cast<double>(tokens) / static_cast<double>(std::max<Time>(ns, 1));
    }
    double padding_share() const {
      return padded > 0 ? 1 - static_cast<double>(tokens) / static_cast<double>(padded) : 0;
    }
  };

  // Nothing for any other process.
  static std::optional<Serving> of(const Tables& tables, const Peaks& peaks);

  // Null if it has no step.
  const Phase* find(std::optional<Batch::Phase> phase) const;

  std::vector<Phase> phases;  // the most time first
  std::uint64_t steps = 0;
  Time busy_ns = 0;
  Time idle_ns = 0;  // with no request
  // How much longer decoding requests have waited for their tokens because of prefills: in all, and for one
  // token.
  Time held_up_ns = 0;
  Time longest_hold_up_ns = 0;
  // For the mean decode step; 0 where they are not known.
  double read_bytes = 0;
  double least_decode_ns = 0;
};

}  // namespace kernmark
