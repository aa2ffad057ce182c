#include "analysis/views/diff.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/attribution/folding.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

using Path = decltype(LabelChange::path);
using Sides = std::array<std::deque<DiffRun>, 2>;

constexpr double kStandardErrors = 3;
// Two runs differ by more than the steps of one run show, since clocks and addresses differ.
constexpr double kLeastNoiseOfLabel = 0.02;
constexpr double kLeastShareOfStep = 0.001;
// Layers have changed alike if their changes differ by less than this share.
constexpr double kAlike = 0.25;

Path path_of(const Group& group, const Grouping& grouping) {
  Path path;
  for (const Heading& heading : grouping.headings_of(group))
    path.emplace_back(heading.part, heading.text->view);
  if (grouping.place_for_unattributed() == path.size()) path.emplace_back(Part::range, kUnattributed);
  return path;
}

// A compiler numbers its buffers and names its graphs anew each time.
Path without_compilers_numbers(Path path) {
  for (auto& [part, name] : path)
    name = part == Part::buffer ? fold_buffer(name) : part == Part::program ? fold_program(name) : name;
  return path;
}

Path without_layers_numbers(Path path) {
  for (auto& [part, name] : path) name = part == Part::scope ? fold_scope(name) : name;
  return without_compilers_numbers(std::move(path));
}

// One change alone keeps its numbers.
LabelChange sum_of(std::span<const LabelChange> changes, const Path& shared) {
  LabelChange sum{changes.size() == 1 ? changes[0].path : shared};
  for (const LabelChange& change : changes) {
    sum.ns = {sum.ns.a + change.ns.a, sum.ns.b + change.ns.b};
    sum.launches = {sum.launches.a + change.launches.a, sum.launches.b + change.launches.b};
    sum.noise_ns = std::hypot(sum.noise_ns, change.noise_ns);
  }
  return sum;
}

std::map<Path, std::vector<LabelChange>> grouped(std::vector<LabelChange> changes, Path (*key_of)(Path)) {
  std::map<Path, std::vector<LabelChange>> groups;
  for (LabelChange& change : changes) groups[key_of(change.path)].push_back(std::move(change));
  return groups;
}

double noise_of(const LabelChange& change, double step_ns) {
  return std::max({change.noise_ns, kLeastNoiseOfLabel * change.ns.a, kLeastShareOfStep * step_ns});
}

std::vector<LabelChange> folded(std::vector<LabelChange> changes, double step_ns) {
  std::vector<LabelChange> of_layers;
  for (const auto& [path, equal] : grouped(std::move(changes), without_compilers_numbers))
    of_layers.push_back(sum_of(equal, path));
  std::vector<LabelChange> result;
  for (auto& [path, layers] : grouped(std::move(of_layers), without_layers_numbers)) {
    std::ranges::stable_sort(layers, {}, [](const LabelChange& change) { return change.ns.change(); });
    const double usual = layers[(layers.size() - 1) / 2].ns.change();
    const auto first_apart =
        std::stable_partition(layers.begin(), layers.end(), [&](const LabelChange& change) {
          return std::abs(change.ns.change() - usual) <=
                 std::max(noise_of(change, step_ns), kAlike * std::abs(usual));
        });
    result.push_back(sum_of({layers.begin(), first_apart}, path));
    result.insert(result.end(), first_apart, layers.end());
  }
  return result;
}

// `weight` is for one of the `steps`.
void add_labels(std::map<const Group*, LabelChange>& changes, std::size_t side, const DiffRun::Labels& labels,
                double steps, double weight) {
  for (const auto& [group, sums] : labels) {
    LabelChange& change = changes[group];
    const double mean = sums.ns / steps;
    change.ns[side] += weight * mean;
    change.launches[side] += weight * sums.launches / steps;
    const double variance = std::max(0.0, sums.squares / steps - mean * mean);
    change.noise_ns = std::hypot(change.noise_ns, weight * kStandardErrors * std::sqrt(variance / steps));
  }
}

std::vector<LabelChange> changes_of_labels(const Sides& sides, const Comparison& comparison,
                                           const Grouping& grouping) {
  std::map<const Group*, LabelChange> by_group;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (std::size_t run = 0; run < sides[side].size(); ++run) {
      const DiffRun& own = sides[side][run];
      if (!comparison.have_all_steps()) {
        add_labels(by_group, side, own.in_whole_run, own.processes,
                   1 / static_cast<double>(sides[side].size()));
        continue;
      }
      for (const ComparedJob& job : comparison.jobs()) {
        for (const ComparedKind& kind : job.kinds) {
          const KindOfStep* steps = kind.runs[side][run];
          if (!steps || kind.weight[side] == 0) continue;
          const auto runs =
              static_cast<double>(std::ssize(kind.runs[side]) - std::ranges::count(kind.runs[side], nullptr));
          add_labels(by_group, side, own.in_steps.at(steps), static_cast<double>(steps->account.steps),
                     kind.weight[side] / runs);
        }
      }
    }
  }
  std::vector<LabelChange> changes;
  for (auto& [group, change] : by_group) {
    change.path = path_of(*group, grouping);
    changes.push_back(std::move(change));
  }
  // So that sums of fractions come out the same in every run.
  std::ranges::sort(changes, {}, &LabelChange::path);
  return changes;
}

std::array<Comparison::Runs, 2> explanations_of(const Sides& sides) {
  std::array<Comparison::Runs, 2> runs;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const DiffRun& run : sides[side]) runs[side].push_back(&run.explanation);
  }
  return runs;
}

ComparedJob of_whole_runs(const Sides& sides, std::span<const LabelChange> labels) {
  ComparedJob whole;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    whole.steps[side] = static_cast<double>(sides[side].size());
    for (const DiffRun& run : sides[side])
      whole.wall_ns[side] += run.whole_wall_ns / run.processes / whole.steps[side];
    for (const LabelChange& label : labels) whole.launches[side] += label.launches[side];
  }
  return whole;
}

std::optional<Pair> peaks_of(const Sides& sides) {
  Pair peaks;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const DiffRun& run : sides[side]) {
      if (!run.explanation.memory()) return std::nullopt;
      peaks[side] += static_cast<double>(run.explanation.memory()->peak_bytes());
    }
    peaks[side] /= static_cast<double>(sides[side].size());
  }
  return peaks;
}

}  // namespace

void DiffRun::add(const Tables& tables) {
  explanation.add(tables);
  const StepTable& steps = tables.steps();
  ++processes;
  whole_wall_ns += static_cast<double>(steps.rows().back().gpu_end - steps.rows().front().gpu_start);
  // Only neighbours overlap on the GPU, so a step is complete once the next but one has begun.
  std::map<std::size_t, boost::unordered_flat_map<const Group*, Sums>> open_steps;
  const auto close_those_before = [&](std::size_t index) {
    for (; !open_steps.empty() && open_steps.begin()->first < index; open_steps.erase(open_steps.begin())) {
      Labels& labels =
          in_steps[explanation.kinds_of_last_process()[steps.rows()[open_steps.begin()->first].kind]];
      for (const auto& [group, own] : open_steps.begin()->second) {
        Sums& sums = labels[group];
        sums = {sums.ns + own.ns, sums.squares + own.ns * own.ns, sums.launches + own.launches};
      }
    }
  };
  grouping_.add_labels(tables.launches);
  tables.launches.for_each([&](const Launch& launch) {
    const Group* group = &grouping_.group_of(launch, tables.launches.process);
    const std::size_t index = steps.index_at(launch.call_start);
    for (Sums* sums : {&in_whole_run[group],
                       tables.is_in_mean(steps.rows()[index]) ? &open_steps[index][group] : nullptr}) {
      if (sums) *sums = {sums->ns + static_cast<double>(launch.duration()), 0, sums->launches + 1};
    }
    if (index > 0) close_those_before(index - 1);
  });
  close_those_before(steps.rows().size());
}

std::string LabelChange::label(const KernelTitles& titles) const {
  std::string text;
  for (const auto& [part, name] : path)
    append_item(text, " > ", part == Part::kernel ? std::string(titles(name)) : name);
  return text;
}

Diff::Diff(const Sides& sides, const Grouping& grouping, double gate_percent)
    : comparison(explanations_of(sides)),
      judgement(comparison.judge(gate_percent)),
      runs{static_cast<double>(sides[0].size()), static_cast<double>(sides[1].size())},
      peak_bytes(peaks_of(sides)),
      labels(changes_of_labels(sides, comparison, grouping)),
      titles(grouping.kernels()) {
  step = comparison.have_all_steps() ? *judgement.job : of_whole_runs(sides, labels);
  labels = folded(std::move(labels), step.wall_ns.a);
  for (LabelChange& change : labels)
    change.is_beyond_noise = std::abs(change.ns.change()) > noise_of(change, step.wall_ns.a) ||
                             std::abs(change.launches.change()) >= 1;
  std::ranges::stable_sort(labels, std::greater{},
                           [](const LabelChange& change) { return change.ns.change(); });
}

}  // namespace kernmark
