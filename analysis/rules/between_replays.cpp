// The GPU waits while a serving engine schedules, prepares and samples.
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {

void between_replays(Evidence& evidence, Findings& findings) {
  const StepModel& model = evidence.model;
  const Account& account = evidence.account;
  double all_ns = 0;
  double own_ns = 0;
  std::vector<StepModel::Stretch> gaps;
  for (const StepModel::Stretch& gap : model.gaps) {
    if (gap.cause != Use::waits_for_launch && gap.cause != Use::after_sync) continue;
    all_ns += gap.ns();
    if (evidence.is_claimed(model.calls[gap.call])) continue;
    own_ns += gap.ns();
    gaps.push_back(gap);
  }
  if (gaps.empty()) return;
  const double ns =
      account.per_step(account.of(Use::waits_for_launch) + account.of(Use::after_sync)) * own_ns / all_ns;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const StepModel::Stretch& gap : gaps)
      edit.shorten_host(gap.call,
                        outlook(0, 0.5, 1) * std::min(gap.ns(), model.calls[gap.call].launching_ns));
  });
  // Samples name the host's own lines. Without them, the place is that of the launch that came late.
  Costs places = account.host_in_gaps.at(static_cast<std::size_t>(HostState::running));
  if (4 * account.per_step(total_of(places).ns) < ns) {
    places = account.places_of(Use::waits_for_launch);
    add_costs(places, account.places_of(Use::after_sync));
  }
  findings.push_back({"host_bound",
                      ns,
                      saves.at_most(ns),
                      std::move(places),
                      "The GPU waits for the engine's own work between replays.",
                      {"Let scheduling overlap the GPU: --async-scheduling in vLLM, no "
                       "--disable-overlap-schedule in SGLang. If it "
                       "does already, give the engine a core of its own, or larger batches."},
                      "the trace does not show how much of that work can be hidden"});
}

}  // namespace kernmark::rules
