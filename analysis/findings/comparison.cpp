#include "analysis/findings/comparison.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/findings/noise.hpp"

namespace kernmark {
namespace {

constexpr std::array<std::size_t, 2> kSides{0, 1};
constexpr std::uint64_t kFewestSteps = 3;
// A change within noise that is this small is no change, whatever the gate.
constexpr double kNegligibleNoise = 0.02;
// If a change of this size could hide among the steps' own spread, they cannot show that there is none.
constexpr double kMustBeVisible = 0.15;
// A helper process with less of the GPU time can fail a gate, but cannot leave it undecided.
constexpr double kLeastShareOfJob = 0.05;

using Sides = std::array<Comparison::Runs, 2>;

const KindOfStep* first_of(const std::vector<const KindOfStep*>& runs) {
  const auto found = std::ranges::find_if(runs, [](const KindOfStep* kind) { return kind != nullptr; });
  return found == runs.end() ? nullptr : *found;
}

const KindOfStep& example_of(const ComparedKind& kind) {
  return *first_of(kind.runs[first_of(kind.runs[0]) ? 0 : 1]);
}

double mean_of(const std::vector<const KindOfStep*>& runs, auto value) {
  double sum = 0;
  double count = 0;
  for (const KindOfStep* kind : runs) {
    sum += kind ? value(*kind) : 0;
    count += kind ? 1 : 0;
  }
  return sum / std::max(count, 1.0);
}

// Equal work is paired first. What is left is paired by its share of the run, since a change may replace
// every kernel.
void add_run(std::vector<ComparedKind>& kinds, const Sides& sides, std::size_t side, std::size_t run) {
  std::vector<const KindOfStep*> left = sides[side][run]->kinds();
  for (const bool by_likeness : {true, false}) {
    std::erase_if(left, [&](const KindOfStep* own) {
      ComparedKind* best = nullptr;
      double best_fit = 0;
      for (ComparedKind& kind : kinds) {
        const KindOfStep& other = example_of(kind);
        if (kind.runs[side][run] || other.is_in_main_loop != own->is_in_main_loop) continue;
        const bool is_like =
            own->kind.phase == other.kind.phase && own->kind.content.is_like(other.kind.content);
        const double fit = !by_likeness ? other.share
                           : is_like    ? own->kind.content.likeness(other.kind.content)
                                        : 0;
        if (fit > best_fit) best = &kind;
        best_fit = std::max(best_fit, fit);
      }
      if (best) best->runs[side][run] = own;
      return best != nullptr;
    });
  }
  for (const KindOfStep* own : left) {
    ComparedKind& added = kinds.emplace_back(ComparedKind{own->name});
    for (const std::size_t each : kSides) added.runs[each].resize(sides[each].size());
    added.runs[side][run] = own;
  }
}

// Kinds that share a process in any run are of one job.
std::vector<ComparedJob> group_into_jobs(std::vector<ComparedKind> kinds) {
  const auto share_a_process = [](const ComparedKind& x, const ComparedKind& y) {
    for (const std::size_t side : kSides) {
      for (std::size_t run = 0; run < x.runs[side].size(); ++run) {
        if (x.runs[side][run] && y.runs[side][run] && x.runs[side][run]->job == y.runs[side][run]->job)
          return true;
      }
    }
    return false;
  };
  std::vector<ComparedJob> jobs;
  for (ComparedKind& kind : kinds) {
    const auto job = std::ranges::find_if(jobs, [&](const ComparedJob& each) {
      return std::ranges::any_of(each.kinds,
                                 [&](const ComparedKind& other) { return share_a_process(kind, other); });
    });
    (job == jobs.end() ? jobs.emplace_back() : *job).kinds.push_back(std::move(kind));
  }
  return jobs;
}

// How long a run is must not count. So a kind has A's weight on both sides, unless it recurs, and clearly at
// another rate.
void weigh_kinds(ComparedJob& job) {
  for (ComparedKind& kind : job.kinds) {
    for (const std::size_t side : kSides) {
      kind.wall_ns[side] =
          mean_of(kind.runs[side], [](const KindOfStep& each) { return each.unprofiled_ns(); });
      for (const KindOfStep* each : kind.runs[side]) {
        const double count = each ? static_cast<double>(each->in_mean.size()) : 0;
        kind.count[side] += count;
        if (!each || !each->is_in_main_loop) continue;
        job.steps[side] += count;
        job.steps_with_warm_up[side] += static_cast<double>(each->count);
      }
    }
  }
  for (ComparedKind& kind : job.kinds) {
    Pair episodes;
    for (const std::size_t side : kSides) {
      kind.weight[side] = kind.count[side] / std::max(job.steps[side], 1.0);
      episodes[side] =
          mean_of(kind.runs[side], [](const KindOfStep& each) { return static_cast<double>(each.episodes); });
    }
    const double fewest = std::min(episodes.a, episodes.b);
    if (fewest == 0) {
      if (std::max(episodes.a, episodes.b) < kFewestSteps && !example_of(kind).is_in_main_loop)
        kind.weight = {};
    } else if (fewest < kFewestSteps || std::abs(kind.weight.change()) <= kind.weight.a / fewest) {
      kind.weight.b = kind.weight.a;
    }
  }
}

double excess_of(const Stall& stall, const KindOfStep& kind) {
  return static_cast<double>(stall.ns) - kind.wall_ns();
}

// Gives each run's own wall time.
std::vector<double> add_up_side(ComparedJob& job, std::size_t side) {
  std::vector<double> walls(job.kinds[0].runs[side].size());
  const double steps_in_run = std::max(job.steps[side], 1.0) / static_cast<double>(walls.size());
  for (const ComparedKind& kind : job.kinds) {
    const auto add = [&](Pair& sum, auto part) {
      sum[side] += kind.weight[side] * mean_of(kind.runs[side], [&](const KindOfStep& each) {
                     return each.account.per_step(part(each.account));
                   });
    };
    add(job.compute_ns, [](const Account& account) { return account.of(Use::compute); });
    add(job.communication_ns, [](const Account& account) { return account.of(Use::communication); });
    add(job.copy_ns, [](const Account& account) { return account.copies(); });
    add(job.idle_ns, [](const Account& account) { return account.idle(); });
    add(job.launches, [](const Account& account) { return account.launches; });
    for (std::size_t run = 0; run < walls.size(); ++run) {
      const KindOfStep* own = kind.runs[side][run];
      walls[run] += kind.weight[side] * (own ? own->unprofiled_ns() : kind.wall_ns[side]);
      for (std::size_t index = 0; own && index < own->stalls.size(); ++index) {
        const double in_step = excess_of(own->stalls[index], *own) / steps_in_run;
        walls[run] += in_step;
        job.stall_ns[side] += in_step / static_cast<double>(walls.size());
        ++job.stalls[side];
      }
    }
  }
  job.wall_ns[side] = job.compute_ns[side] + job.communication_ns[side] + job.copy_ns[side] +
                      job.idle_ns[side] + job.stall_ns[side];
  return walls;
}

void estimate_noise(ComparedJob& job, const std::array<std::vector<double>, 2>& walls) {
  double drift = 0;
  double of_stalls = 0;
  Pair on_host{noise::of_waiting(job.stall_ns.a), noise::of_waiting(job.stall_ns.b)};
  for (const ComparedKind& kind : job.kinds) {
    for (const std::size_t side : kSides) {
      const std::vector<const KindOfStep*>& runs = kind.runs[side];
      const double weight = kind.weight[side];
      const double of_one_run =
          mean_of(runs, [](const KindOfStep& each) { return noise::of_sampling(each.in_mean); });
      job.sampling_noise_ns = std::hypot(job.sampling_noise_ns,
                                         weight * of_one_run / std::sqrt(static_cast<double>(runs.size())));
      drift += weight * mean_of(runs, [&](const KindOfStep& each) {
                 return noise::of_drift(each.in_mean, side == 0);
               });
      on_host[side] +=
          weight * mean_of(runs, [](const KindOfStep& each) { return noise::of_host(each.account); });
      for (const KindOfStep* each : runs) {
        for (std::size_t index = 0; each && index < each->stalls.size(); ++index)
          of_stalls = std::hypot(of_stalls, noise::kOfStall * excess_of(each->stalls[index], *each) /
                                                std::max(job.steps[side], 1.0));
      }
    }
  }
  const double of_clock = std::clamp(drift, noise::kLeast * job.wall_ns.a, noise::kMostDrift * job.wall_ns.a);
  const double of_host = std::max(on_host.a, on_host.b);
  job.gpu_noise_ns = std::max(job.sampling_noise_ns, of_clock);
  job.noise_ns = std::hypot(job.gpu_noise_ns, of_host, of_stalls);
  job.waits_for_host = of_host > job.gpu_noise_ns;
  if (const std::optional<double> measured = noise::between_runs(walls[0], walls[1])) {
    // A few runs give a wide interval, even where every one of B is slower than every one of A.
    const bool are_apart = std::ranges::min(walls[1]) > std::ranges::max(walls[0]) ||
                           std::ranges::max(walls[1]) < std::ranges::min(walls[0]);
    const double expected =
        job.noise_ns / std::sqrt(static_cast<double>(std::min(walls[0].size(), walls[1].size())));
    job.noise_ns =
        std::max(are_apart ? std::min(*measured, expected) : *measured, noise::kLeast * job.wall_ns.a);
  }
}

void compare_clocks(ComparedJob& job) {
  constexpr double kFewestClockSamples = 3;
  Pair sums;
  Pair samples;
  for (const ComparedKind& kind : job.kinds) {
    for (const std::size_t side : kSides) {
      for (const KindOfStep* each : kind.runs[side]) {
        sums[side] += each ? each->clocks.sm_mhz : 0;
        samples[side] += each ? each->clocks.samples : 0;
      }
    }
  }
  if (std::min(samples.a, samples.b) >= kFewestClockSamples)
    job.clock_hz = {1e6 * sums.a / samples.a, 1e6 * sums.b / samples.b};
}

std::string doubt_about(const Explanation& run, std::size_t side) {
  const KindOfStep& main = *run.kinds().front();
  std::string doubt = run.run().has_failed() ? fmt::format("the program failed with status {}",
                                                           run.run().exit_status.value_or(0))
                                             : run.doubt();
  if (doubt.empty() && main.in_mean.size() < kFewestSteps)
    doubt = fmt::format("there are fewer than {} steady steps", kFewestSteps);
  return doubt.empty() ? doubt : fmt::format("in {}, {}", side == 0 ? "A" : "B", doubt);
}

double share_of(const ComparedJob& job) {
  double share = 0;
  for (const ComparedKind& kind : job.kinds) share += example_of(kind).share;
  return share;
}

}  // namespace

double ComparedJob::clock_change_ns() const {
  const bool differs = clock_hz.b > 0 && std::abs(clock_hz.change()) > kNegligibleNoise * clock_hz.a;
  return differs ? compute_ns.a * (clock_hz.a / clock_hz.b - 1) : 0;
}

bool ComparedJob::may_be_slower_by_clock(double percent) const {
  return verdict(percent) == Verdict::slower && clock_change_ns() > 0 &&
         wall_ns.change() - clock_change_ns() <= std::max(wall_ns.a * percent / 100, gpu_noise_ns);
}

// Where the GPU's own work has grown, the host's speed is no excuse.
bool ComparedJob::is_beyond_noise() const {
  const double of_gpu = std::copysign(1.0, wall_ns.change()) * compute_ns.change();
  return std::abs(wall_ns.change()) > noise_ns || std::min(std::abs(wall_ns.change()), of_gpu) > gpu_noise_ns;
}

Verdict ComparedJob::verdict(double percent) const {
  if (std::min(steps.a, steps.b) < kFewestSteps) return Verdict::cannot_tell;
  const double change = wall_ns.change();
  const double allowed = wall_ns.a * percent / 100;
  if (change > allowed) {
    if (change > noise_ns || std::min(change, compute_ns.change()) > std::max(allowed, gpu_noise_ns))
      return Verdict::slower;
    return noise_ns <= kNegligibleNoise * wall_ns.a ? Verdict::no_slower : Verdict::cannot_tell;
  }
  return change + sampling_noise_ns > std::max(allowed, kMustBeVisible * wall_ns.a) ? Verdict::cannot_tell
                                                                                    : Verdict::no_slower;
}

Comparison::Comparison(const Sides& sides) {
  std::vector<ComparedKind> kinds;
  for (const std::size_t side : kSides) {
    for (std::size_t run = 0; run < sides[side].size(); ++run) {
      add_run(kinds, sides, side, run);
      have_all_steps_ = have_all_steps_ && sides[side][run]->run().source != StepSource::none;
      if (doubt_.empty()) doubt_ = doubt_about(*sides[side][run], side);
    }
  }
  jobs_ = group_into_jobs(std::move(kinds));
  for (ComparedJob& job : jobs_) {
    weigh_kinds(job);
    compare_clocks(job);
    estimate_noise(job, {add_up_side(job, 0), add_up_side(job, 1)});
  }
}

Comparison::Judgement Comparison::judge(double percent) const {
  Judgement worst{Verdict::no_slower, jobs_.data(), ""};
  for (const ComparedJob& job : jobs_) {
    const bool is_by_clock = job.may_be_slower_by_clock(percent);
    const Verdict verdict = is_by_clock ? Verdict::cannot_tell : job.verdict(percent);
    if (verdict <= worst.verdict ||
        (verdict == Verdict::cannot_tell && &job != jobs_.data() && share_of(job) < kLeastShareOfJob))
      continue;
    worst = {
        verdict, &job,
        std::min(job.steps.a, job.steps.b) < kFewestSteps ? "a process has too few steps on one side" : ""};
    if (is_by_clock) worst.doubt = "the GPU's clock was lower in B, by enough to explain the change";
  }
  // Steps that have got slower are slower, also if the program failed after them.
  if (doubt_.empty() || (worst.verdict == Verdict::slower && have_all_steps_)) return worst;
  return {Verdict::cannot_tell, jobs_.data(), doubt_};
}

}  // namespace kernmark
