#pragma once

#include <span>

#include "analysis/attribution/launch_table.hpp"
#include "analysis/attribution/range_sweep.hpp"
#include "analysis/storage/recent_map.hpp"

namespace kernmark {

// Keeps the accounts of users' scopes that declare work: what is left of each run's work once the scopes and
// sites inside it have taken theirs, and the GPU time that shares the rest.
class ScopeRunFinder {
 public:
  explicit ScopeRunFinder(PagedTable<ScopeRun>& runs) : runs_(runs) {}

  // Gives the launch its innermost run. The runs around it are those of its call, then those of its graph
  // node.
  void enter(Launch& launch, const RangesAtLaunch& call, std::span<const DeclaredScope> of_node);
  void charge(const Launch& launch);

 private:
  PagedTable<ScopeRun>& runs_;
  RecentMap<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> numbers_;
};

}  // namespace kernmark
