#pragma once

#include <array>
#include <ostream>

#include "analysis/views/grouping.hpp"
#include "core/base/hash.hpp"

namespace kernmark {

// Compares GPU time per run of each label, so that the two traces need not have as many steps. A run is
// the first of these that a launch lies in: an invocation, a graph launch, a range, a step, or its process.
class Comparison {
 public:
  explicit Comparison(Grouping& grouping) : grouping_(grouping) {}

  // `side` is 0 for A and 1 for B.
  void add(std::size_t side, const Profile& profile);

  // The label that lost the most time comes first. `limit` is for each direction; 0 is none.
  void print_text(std::ostream& out, std::size_t limit) const;
  void print_csv(std::ostream& out) const;
  void print_json(std::ostream& out) const;

 private:
  struct Side {
    Time gpu_ns = 0;
    std::uint64_t runs = 0;
    double per_run() const { return runs > 0 ? static_cast<double>(gpu_ns) / static_cast<double>(runs) : 0; }
  };
  struct Change {
    std::string label;
    Side a;
    Side b;
    double delta() const { return b.per_run() - a.per_run(); }
  };

  enum class RunKind : std::uint8_t { process, step, range, replay, invocation };
  using Run = std::pair<RunKind, std::uint32_t>;

  std::vector<Run> runs_of(const Profile& profile) const;
  std::vector<Change> changes() const;

  Grouping& grouping_;
  std::unordered_map<Group, std::array<Side, 2>, FieldHash> groups_;
  std::unordered_map<const Side*, Run> last_runs_;
};

}  // namespace kernmark
