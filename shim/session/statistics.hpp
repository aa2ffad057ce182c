#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "core/match/matcher.hpp"

namespace kernmark {

enum class Outcome : std::uint8_t { failed, ran, became_node };

// A kernel name, once per process.
struct Kernel {
  const Text* driver_name = nullptr;  // null if the driver would not say
  const Text* readable_name = nullptr;
  std::vector<const Text*> aliases;  // the names by which a site may call it
  mutable std::atomic<std::uint64_t> unknown_launches{0};
};

// What KERNMARK_LOG=info prints at exit. It counts the launches that the driver accepted.
class Statistics {
 public:
  void count_kernel(const Kernel& kernel, Certainty certainty, Outcome outcome) {
    Counts& counts = outcome == Outcome::became_node ? nodes_ : launches_;
    counts[static_cast<std::size_t>(certainty)].fetch_add(1, std::memory_order_relaxed);
    if (certainty == Certainty::unknown) kernel.unknown_launches.fetch_add(1, std::memory_order_relaxed);
  }
  void count_graph() { graphs_.fetch_add(1, std::memory_order_relaxed); }
  void reset();

  // No lines if nothing was launched.
  std::vector<std::string> summary(const std::vector<const Kernel*>& kernels) const;

 private:
  using Counts = std::array<std::atomic<std::uint64_t>, 3>;  // by Certainty
  Counts launches_{};
  Counts nodes_{};
  std::atomic<std::uint64_t> graphs_{0};
};

// One line of KERNMARK_LOG=debug.
std::string explain(const Kernel& kernel, const KernelFacts& facts, const Match& match, bool is_hinted);

}  // namespace kernmark
