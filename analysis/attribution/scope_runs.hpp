#pragma once

#include "analysis/attribution/range_sweep.hpp"

namespace kernmark {

// Numbers the runs of users' scopes that declare work.
class ScopeRunFinder {
 public:
  explicit ScopeRunFinder(std::vector<ScopeRun>& runs) : runs_(runs) {}

  // The innermost run around an operation: those of its launch, then those of its node in that replay.
  std::uint32_t enter(const RangesAtLaunch& launch, std::span<const DeclaredScope> of_node,
                      std::uint32_t replay);

 private:
  std::vector<ScopeRun>& runs_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> numbers_;
};

// Takes out of each run's work what is declared inside it, and adds up the time that shares the rest.
void settle_scope_runs(Profile& profile);

}  // namespace kernmark
