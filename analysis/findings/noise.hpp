// By how much two equal runs may differ. Each estimate is a bound that chance seldom exceeds, in nanoseconds
// a step.
#pragma once

#include <span>

#include "analysis/account/costs.hpp"

namespace kernmark::noise {

// Each step's number and wall time.
using Steps = std::span<const std::pair<std::uint64_t, Time>>;

// As shares of the step. Clocks and addresses differ between runs, and a GPU at its power limit drifts by
// several percent.
inline constexpr double kLeast = 0.01;
inline constexpr double kMostDrift = 0.06;
// Warming up, it slows down by this much within a run.
inline constexpr double kMostOwnSlowdown = 0.03;
// Of one stall. Stalls come by chance, so it takes three to show anything.
inline constexpr double kOfStall = 1.5;

// Three standard errors of the mean. A trend or a jump within the run is no part of it.
double of_sampling(Steps steps);
// The spread of a run's four quarters. Outside the baseline, a run's own slowdown counts only as far as
// the GPU's clock can explain it.
double of_drift(Steps steps, bool is_baseline);
// The host is faster in one run than in the next.
double of_host(const Account& account);
double of_waiting(double ns);
// From the spread of each side's runs. Nothing if there are fewer than four in all.
std::optional<double> between_runs(std::span<const double> a, std::span<const double> b);

}  // namespace kernmark::noise
