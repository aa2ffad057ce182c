#include "analysis/findings/noise.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace kernmark::noise {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::vector<std::vector<double>> in_parts(Steps steps, std::size_t count) {
  std::vector<std::vector<double>> parts(count);
  for (std::size_t index = 0; index < steps.size(); ++index)
    parts[index * count / steps.size()].push_back(static_cast<double>(steps[index].second));
  return parts;
}

}  // namespace

// The method of batch means, with their spread taken from the median difference between neighbours.
double of_sampling(Steps steps) {
  constexpr std::size_t kBatches = 10;
  constexpr double kMedianDifferenceInDeviations = 0.954;  // of two normal values
  if (steps.size() < 2) return 0;
  const std::vector<std::vector<double>> batches = in_parts(steps, std::min(kBatches, steps.size()));
  std::vector<double> differences(batches.size() - 1);
  for (std::size_t index = 0; index < differences.size(); ++index)
    differences[index] = std::abs(mean(batches[index + 1]) - mean(batches[index]));
  return 3 * median(differences) / kMedianDifferenceInDeviations /
         std::sqrt(static_cast<double>(batches.size()));
}

double of_drift(Steps steps, bool is_baseline) {
  constexpr std::size_t kQuarters = 4;
  constexpr std::size_t kFewestInQuarter = 3;
  if (steps.size() < kQuarters * kFewestInQuarter) return 0;
  std::vector<double> medians;
  double drift = 0;
  for (const std::vector<double>& quarter : in_parts(steps, kQuarters)) {
    const double now = median(quarter);
    for (const double earlier : medians)
      drift = std::max({drift, earlier - now,
                        is_baseline ? now - earlier : std::min(now - earlier, kMostOwnSlowdown * earlier)});
    medians.push_back(now);
  }
  return drift;
}

// A single long wait takes up to 1.25 times as long in one of two equal runs.
double of_waiting(double ns) { return (1 - 1 / 1.25) * ns; }

// Many short gaps mean that the host barely keeps up, and then its speed decides far more of the step than
// those gaps. Such a step takes up to 1.8 times as long in one of two equal runs.
double of_host(const Account& account) {
  constexpr Time kLeverage = 10;
  const Time launching =
      std::min(account.unprofiled(), kLeverage * (account.in_short_gaps + account.of(Use::profiler)));
  const Time waiting = account.idle() - account.of(Use::between_launches) - account.in_short_gaps +
                       account.of(Use::pageable_copy);
  return (1 - 1 / 1.8) * account.per_step(launching) +
         of_waiting(account.per_step(std::min(waiting, account.unprofiled() - launching)));
}

// Student's interval, at 99% on one side.
std::optional<double> between_runs(std::span<const double> a, std::span<const double> b) {
  const double freedom = static_cast<double>(a.size() + b.size()) - 2;
  if (freedom < 2) return std::nullopt;
  double squares = 0;
  for (const std::span<const double> side : {a, b}) {
    const double middle = mean(side);
    for (const double value : side) squares += (value - middle) * (value - middle);
  }
  const double error =
      std::sqrt(squares / freedom * (1 / static_cast<double>(a.size()) + 1 / static_cast<double>(b.size())));
  return quantile(boost::math::students_t(freedom), 0.99) * error;
}

}  // namespace kernmark::noise
