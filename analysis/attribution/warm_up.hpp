#pragma once

#include <optional>
#include <set>

#include "analysis/attribution/profile.hpp"

namespace kernmark {

struct WarmUpRule {
  std::uint64_t invocations = 0;  // of each program
  // The only program that can end the warm-up; otherwise any can.
  std::optional<std::string> ending_program;

  bool keeps_all() const { return invocations == 0 && !ending_program; }
};

// Leaves out each program's first invocations in one process, and all that began before the warm-up ended.
class WarmUp {
 public:
  explicit WarmUp(WarmUpRule rule) : rule_(std::move(rule)), is_over_(rule_.keeps_all()) {}

  // Takes the process's periods in order.
  void remove_from(Profile& profile);
  // False while nothing has stayed.
  bool is_over() const { return is_over_; }
  bool has_seen_programs() const { return !seen_.empty(); }
  std::string why_nothing_stayed() const;

 private:
  std::vector<bool> count(const std::vector<Invocation>& invocations);
  bool can_end(const Text* program) const;

  WarmUpRule rule_;
  bool is_over_;
  std::map<std::pair<const Text*, const Text*>, std::uint64_t> seen_;
  std::set<const Text*> programs_;  // to name, if the ending program is not among them
};

}  // namespace kernmark
