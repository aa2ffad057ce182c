#include "analysis/counters/kernel_rates.hpp"

#include <cmath>

#include "analysis/counters/rate_fit.hpp"

namespace kernmark {
namespace {

// The samples' times are known to about this.
constexpr Time kTimingErrorNs = 1500;
// A kernel may begin while the one before it ends. Beyond this share of its time, it runs beside others.
constexpr double kMostOverlap = 0.3;
constexpr Time kEnoughOfKernelNs = 25'000'000;

// Two fits, each on every other sample and moved its own way, stray from the whole one by about the error.
Counts error_of(const GroupRates& all, const GroupRates& early, const GroupRates& late,
                const SampledGpus::Device& device) {
  Counts errors = all.per_ns;
  for (std::size_t counter = 0; early.sampled_ns > 0 && late.sampled_ns > 0 && counter < kCounters;
       ++counter) {
    errors[counter] = std::max(std::abs(early.per_ns[counter] - all.per_ns[counter]),
                               std::abs(late.per_ns[counter] - all.per_ns[counter]));
  }
  for (const Counter traffic : {Counter::dram_read_bytes, Counter::dram_write_bytes})
    errors.of(traffic) += device.rounding_of_bytes_per_ns;
  for (const Counter unit : kUnitCounters) errors.of(unit) += device.rounding_of_shares;
  return errors;
}

}  // namespace

KernelRates::Likeness KernelRates::likeness_of(const Launch& launch) {
  const Text* shapes = launch.work().flops > 0 ? launch.site->operands.shapes : nullptr;
  // Those of compiled code are formulas where the sizes vary.
  const bool has_sizes = view_of(shapes).starts_with("m=");
  return {launch.device, launch.name, launch.source(), shapes,
          has_sizes ? 0 : std::lround(2 * std::log2(static_cast<double>(launch.duration()) + 1))};
}

KernelRates::KernelRates(const Tables& tables, const SampledGpus& gpus) {
  boost::unordered_flat_map<Likeness, std::uint32_t> groups;
  std::map<std::uint32_t, std::vector<GroupRun>> runs;
  std::vector<Time> durations{0};  // of each group's first launch
  for_each_sampled_launch(tables, gpus, kTimingErrorNs, [&](const Launch& launch) {
    const std::uint32_t group = groups.try_emplace(likeness_of(launch), groups.size() + 1).first->second;
    runs[launch.device].push_back({launch.start, launch.end, group});
    if (group == durations.size()) durations.push_back(launch.duration());
  });
  for (const auto& [number, its_runs] : runs) {
    const SampledGpus::Device& device = gpus.devices.at(number);
    const auto fit = [&, &own = its_runs](const SampleChoice& choice) {
      return fit_rates(device.counters, choice, own, groups.size() + 1);
    };
    const std::array fits{fit({}), fit({0, 2, -kTimingErrorNs}), fit({1, 2, kTimingErrorNs})};
    for (const auto& [likeness, group] : groups) {
      const GroupRates& all = fits[0][group];
      // A kernel's beginning says little of its end.
      if (all.sampled_ns <= 0.9 * static_cast<double>(std::min(durations[group], kEnoughOfKernelNs)))
        continue;
      Rates& rates = rates_[likeness] = {all.per_ns, error_of(all, fits[1][group], fits[2][group], device),
                                         all.overlapped_ns > kMostOverlap * all.sampled_ns};
      for (const Counter unit : kUnitCounters) rates.per_ns.of(unit) = std::min(rates.per_ns.of(unit), 1.0);
    }
  }
}

Measured KernelRates::of(const Launch& launch) const {
  const auto found = empty() ? rates_.end() : rates_.find(likeness_of(launch));
  if (found == rates_.end()) return {};
  if (found->second.is_overlapped) return {.overlapped_ns = launch.duration()};
  Measured measured{launch.duration(), 1};
  measured.sums.add(found->second.per_ns, static_cast<double>(measured.ns));
  measured.errors.add(found->second.errors, static_cast<double>(measured.ns));
  return measured;
}

}  // namespace kernmark
