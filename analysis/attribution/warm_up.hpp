#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/attribution/launch_table.hpp"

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
  explicit WarmUp(WarmUpRule rule) : rule_(std::move(rule)) {}

  // Called for each launch of an invocation, with the program in its label.
  void note(Invocation& invocation, const Text* program);
  // Called once the table is whole. Tells whether any of it stays.
  bool remove_from(LaunchTable& table);

  bool has_seen_programs() const { return !seen_.empty(); }
  std::string why_nothing_stayed() const;

 private:
  WarmUpRule rule_;
  std::map<std::pair<const Text*, const Text*>, std::uint64_t> seen_;
  std::set<const Text*> programs_;  // to name, if the ending program is not among them
};

}  // namespace kernmark
