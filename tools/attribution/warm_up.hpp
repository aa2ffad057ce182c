#pragma once

#include "attribution/profile.hpp"

namespace kernmark {

// Leaves out each program's first invocations in one process, and the other work before the first that stays.
class WarmUp {
 public:
  explicit WarmUp(std::uint64_t invocations) : invocations_(invocations), is_over_(invocations == 0) {}

  // Takes the process's periods in order.
  void remove_from(Profile& profile);
  // False while nothing has stayed.
  bool is_over() const { return is_over_; }

 private:
  std::uint64_t invocations_;
  bool is_over_;
  std::map<std::pair<const Text*, const Text*>, std::uint64_t> seen_;
};

}  // namespace kernmark
