#pragma once

#include <ostream>

#include "analysis/attribution/profile.hpp"

namespace kernmark {

// The per-invocation view: a line for each step of each program.
class InvocationTable {
 public:
  void add(const Profile& profile);
  bool empty() const { return lines_.empty(); }

  void print_text(std::ostream& out) const;
  void print_csv(std::ostream& out) const;
  void print_json(std::ostream& out) const;

 private:
  struct Line {
    std::size_t process;
    Invocation invocation;
    std::uint64_t launches = 0;
    Time gpu_ns = 0;
    Time idle_ns = 0;  // between its first and last operation, with none of its own running
    Time longest_gap_ns = 0;

    Time host_ns() const { return invocation.host_end - invocation.host_start; }
  };

  std::vector<std::string> processes_;
  std::vector<Line> lines_;
};

// The indices of the operations, in order of their start.
std::vector<std::uint32_t> operations_by_time(const Profile& profile);

}  // namespace kernmark
