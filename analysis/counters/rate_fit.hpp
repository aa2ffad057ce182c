#pragma once

#include <span>
#include <vector>

#include "analysis/counters/measured.hpp"

namespace kernmark {

// A launch. Those of one group are taken to count at one rate, and group 0 is the time between launches.
struct GroupRun {
  Time start;
  Time end;
  std::uint32_t group;
};

struct GroupRates {
  Counts per_ns{};
  double sampled_ns = 0;
  double overlapped_ns = 0;  // of that, beside another launch
};

// Which samples a fit takes, and by how much it moves them.
struct SampleChoice {
  std::size_t first = 0;
  std::size_t stride = 1;
  Time shift = 0;
};

// The rates that explain the samples best. Both lists are in order of their start.
std::vector<GroupRates> fit_rates(std::span<const CounterSample> samples, const SampleChoice& choice,
                                  std::span<const GroupRun> runs, std::size_t groups);

}  // namespace kernmark
