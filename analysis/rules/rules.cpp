#include "analysis/rules/rules.hpp"

#include <algorithm>

namespace kernmark {
namespace {

// The more particular ones come first, and claim their launches.
constexpr std::array kRules{rules::unfused_attention,
                            rules::op_loop,
                            rules::uncompiled,
                            rules::layout,
                            rules::underfilled,
                            rules::slow_matmul,
                            rules::fusion,
                            rules::recompute,
                            rules::syncs,
                            rules::pageable_copy,
                            rules::exposed_copy,
                            rules::host_delays,
                            rules::host_bound,
                            rules::exposed_communication};

// An engine's user changes its settings, and not its code.
constexpr std::array kServingRules{rules::padding, rules::sampler, rules::uncaptured, rules::host_delays,
                                   rules::between_replays};

}  // namespace

void DeviceFindings::add_device(Evidence& evidence) {
  if (evidence.model.measured_steps == 0) return;
  Findings found;
  using Rules = std::span<void (*const)(Evidence&, Findings&)>;
  for (const auto rule : evidence.is_serving() ? Rules(kServingRules) : Rules(kRules)) rule(evidence, found);
  const auto steps = static_cast<double>(evidence.account.steps);
  for (Finding& each : found) {
    each.ns_per_step *= steps;
    each.saves = each.saves * steps;
    const auto same = std::ranges::find_if(sums_, [&](const Finding& other) {
      return other.kind == each.kind && other.remedy.advice == each.remedy.advice;
    });
    if (same == sums_.end()) {
      sums_.push_back(std::move(each));
      continue;
    }
    same->ns_per_step += each.ns_per_step;
    same->saves = same->saves + each.saves;
    add_costs(same->places, each.places);
  }
}

Findings DeviceFindings::notable(const Account& account,
                                 const std::optional<LateRanks::Result>& ranks) const {
  const double step_ns = account.per_step(account.unprofiled());
  Findings findings = sums_;
  for (Finding& each : findings) {
    each.ns_per_step = std::min(account.per_step(each.ns_per_step), step_ns);
    each.saves = each.saves * account.per_step(1);
  }
  if (ranks) rules::split_communication(*ranks, findings);
  std::erase_if(findings, [&](const Finding& each) {
    return each.saves.likely < kNotableShare * step_ns || each.saves.likely <= 0 || each.ns_per_step <= 0;
  });
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& each) { return each.saves.likely; });
  return findings;
}

}  // namespace kernmark
