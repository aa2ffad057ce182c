#pragma once

#include <array>
#include <ostream>
#include <unordered_map>

#include "analysis/views/grouping.hpp"
#include "analysis/views/kernel_titles.hpp"

namespace kernmark {

// Compares GPU time per run of each label, so that the two traces need not have as many steps. A run is
// the first of these that a launch lies in: an invocation, a graph launch, a range, a step, or its process.
class Comparison : public View {
 public:
  explicit Comparison(Grouping& grouping) : grouping_(grouping) {}

  // The tables before `finish` are A, and those after it B.
  void add(const LaunchTable& table) override;
  bool needs_details() const override { return grouping_.has(Part::grid); }
  void finish() override { side_ = 1; }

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

  std::vector<Change> changes(const KernelTitles& titles = KernelTitles({})) const;

  Grouping& grouping_;
  std::size_t side_ = 0;
  std::unordered_map<const Group*, std::array<Side, 2>> groups_;
};

}  // namespace kernmark
