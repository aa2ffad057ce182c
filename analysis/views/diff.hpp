#pragma once

#include <deque>
#include <ostream>

#include "analysis/findings/comparison.hpp"
#include "analysis/views/grouping.hpp"
#include "analysis/views/kernel_titles.hpp"

namespace kernmark {

// One run of a diff: its steps, and the GPU time of each label in them.
class DiffRun : public View {
 public:
  struct Sums {
    double ns = 0;
    double squares = 0;  // of each step's own sum
    double launches = 0;
  };
  using Labels = boost::unordered_flat_map<const Group*, Sums>;

  explicit DiffRun(Grouping& grouping) : grouping_(grouping) {}

  void add(const Tables& tables) override;
  void finish() override { explanation.finish(); }
  Needs needs() const override { return {.grids = grouping_.has(Part::grid)}; }

  Explanation explanation{Explanation::Extent::accounts};
  std::map<const KindOfStep*, Labels> in_steps;
  // For a comparison with a run that has no steps. These are sums over the processes.
  Labels in_whole_run;
  double whole_wall_ns = 0;
  double processes = 0;

 private:
  Grouping& grouping_;
};

// How one label's GPU time in a step has changed.
struct LabelChange {
  std::vector<std::pair<Part, std::string>> path;
  Pair ns;
  Pair launches;
  double noise_ns = 0;
  bool is_beyond_noise = false;

  std::string label(const KernelTitles& titles = KernelTitles({})) const;
};

// All that `kernmark diff` says, in any format.
struct Diff {
  Diff(const std::array<std::deque<DiffRun>, 2>& sides, const Grouping& grouping, double gate_percent);

  Comparison comparison;
  Comparison::Judgement judgement;
  // The job that has decided the verdict. If a run has no steps, it has only the time and the launches of
  // whole runs.
  ComparedJob step;
  Pair runs;
  // The mean over the runs of each one's fullest device, if all have a memory profile.
  std::optional<Pair> peak_bytes;
  bool has_chosen_steps = false;  // by --steps
  // The label that lost the most time first. Equal layers that have changed alike are one.
  std::vector<LabelChange> labels;
  KernelTitles titles;
};

}  // namespace kernmark
