#pragma once

#include "analysis/findings/late_ranks.hpp"

namespace kernmark {

// Something that costs a notable part of a step, and that the user can change.
struct Finding {
  std::string_view kind;
  double ns_per_step = 0;
  Costs places;
  std::string evidence;
  std::string_view advice;
};

// The costliest first. A job that has failed may have run out of memory, so it is not told to use more.
std::vector<Finding> findings_in(const Account& account, const std::optional<LateRanks::Result>& ranks,
                                 bool has_failed);

}  // namespace kernmark
