#pragma once

#include <array>

#include "analysis/findings/explanation.hpp"

namespace kernmark {

// A value in A and in B.
struct Pair {
  double a = 0;
  double b = 0;

  double change() const { return b - a; }
  double& operator[](std::size_t side) { return side == 0 ? a : b; }
  double operator[](std::size_t side) const { return side == 0 ? a : b; }
};

enum class Verdict : std::uint8_t { no_slower, cannot_tell, slower };
inline constexpr std::array kVerdictNames{"no_slower", "cannot_tell", "slower"};

// One kind of step, in the runs of both sides that have it.
struct ComparedKind {
  std::string name;
  // By side and then by run; null where a run lacks it.
  std::array<std::vector<const KindOfStep*>, 2> runs;
  Pair wall_ns;
  Pair count;   // of steps in the mean, over all runs
  Pair weight;  // how many of its steps one step of the main loop brings
};

// The processes that take turns between some kinds of step. Times are for one step of their main loop, with
// the other kinds and the stalls shared out among those. All are without what profiling has added.
struct ComparedJob {
  std::vector<ComparedKind> kinds;
  Pair steps;  // of the main loop, over all runs
  Pair steps_with_warm_up;
  Pair wall_ns;
  Pair compute_ns;
  Pair communication_ns;
  Pair copy_ns;
  Pair idle_ns;
  Pair stall_ns;  // what stalls take more than a usual step
  Pair stalls;    // over all runs
  Pair launches;
  Pair clock_hz;  // of the multiprocessors; 0 unless both sides have enough samples

  // By how much equal runs may differ: in all; because a few steps are only a sample; and in the GPU's own
  // work.
  double noise_ns = 0;
  double sampling_noise_ns = 0;
  double gpu_noise_ns = 0;
  // The host's speed is most of the noise, and more runs would tell more.
  bool waits_for_host = false;

  // The most that B's other clock can have added to the step, which it does if all compute follows the clock.
  double clock_change_ns() const;
  bool is_beyond_noise() const;
  Verdict verdict(double percent) const;
  // B is slower, but might not be at A's clock.
  bool may_be_slower_by_clock(double percent) const;
};

// Compares the steps of the runs on two sides. docs/guides/diff.md gives the method.
class Comparison {
 public:
  using Runs = std::vector<const Explanation*>;
  explicit Comparison(const std::array<Runs, 2>& sides);

  // The one with A's main kind first.
  const std::vector<ComparedJob>& jobs() const { return jobs_; }
  bool have_all_steps() const { return have_all_steps_; }

  struct Judgement {
    Verdict verdict;
    const ComparedJob* job;  // that has decided it
    std::string doubt;       // why it cannot be told, if not for the noise
  };
  // Whether any job is slower by more than this, and by more than the noise.
  Judgement judge(double percent) const;

 private:
  std::vector<ComparedJob> jobs_;
  bool have_all_steps_ = true;
  std::string doubt_;
};

}  // namespace kernmark
