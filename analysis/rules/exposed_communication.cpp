// Collectives that no compute hides, and the part of them that is waiting for other ranks.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"

namespace kernmark::rules {

void exposed_communication(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  if (account.of(Use::communication) == 0) return;
  const Nodes collectives =
      nodes_where(evidence, [&](Index node) { return evidence.node(node).use == Use::communication; });
  // The most is that they take no time at all, which `split_communication` needs.
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    const double share = outlook(0, 0.5, 1);
    for (const Index node : collectives) share < 1 ? edit.overlap(node, share) : edit.scale(node, 0);
  });
  const double exposed_ns = account.per_step(account.of(Use::communication));
  findings.push_back(
      {"exposed_communication",
       exposed_ns,
       saves.at_most(exposed_ns),
       account.places_of(Use::communication),
       "Collectives run with no compute beside them.",
       {"Overlap them with compute: start them earlier, or use smaller buckets or prefetching."},
       "the trace does not show which compute could run without their results"});
}

void split_communication(const LateRanks::Result& ranks, Findings& findings) {
  const auto found = std::ranges::find(findings, "exposed_communication", &Finding::kind);
  if (found == findings.end() || ranks.waiting_ns <= 0) return;
  // Waiting that compute hides costs nothing.
  const double exposed = std::min(1.0, found->ns_per_step / ranks.waiting_ns);
  const double late = exposed * ranks.for_late_device_ns;
  const double bubble = exposed * ranks.bubble_ns;
  const double gained = found->saves.most / found->ns_per_step;
  found->saves = found->saves * (1 - (late + bubble) / found->ns_per_step);
  found->ns_per_step -= late + bubble;
  findings.push_back({"straggler",
                      late,
                      Saving{0.5, 1, 1} * (gained * late),
                      ranks.waits,
                      fmt::format("The others wait in collectives for {}.", ranks.late_device),
                      {"Run explain on that rank's trace alone, and even out its work or its input."}});
  // Twice the micro-batches halve a bubble.
  findings.push_back(
      {"pipeline_bubble",
       bubble,
       Saving{0.25, 0.5, 0.9} * (gained * bubble),
       ranks.bubble_waits,
       "Stages wait for one another in sends and receives, beyond any difference in their work.",
       {"Split the batch into twice as many micro-batches, or use an interleaved schedule."}});
}

}  // namespace kernmark::rules
