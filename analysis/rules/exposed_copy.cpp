// Pinned or peer copies that no compute hides.
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {

void exposed_copy(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  if (account.of(Use::pinned_copy) == 0) return;
  const Nodes copies =
      nodes_where(evidence, [&](Index node) { return evidence.node(node).use == Use::pinned_copy; });
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : copies) edit.overlap(node, outlook(0.5, 1, 1));
  });
  Remedy remedy{"Copy the next batch on a second stream while this one is computed, or copy less."};
  if (evidence.framework == Framework::pytorch) {
    remedy.code =
        "with torch.cuda.stream(side): following = batch.to(\"cuda\", non_blocking=True)\n"
        "torch.cuda.current_stream().wait_stream(side)  # a step later, with following.record_stream()";
  }
  const double exposed_ns = account.per_step(account.of(Use::pinned_copy));
  findings.push_back(
      {"exposed_copy", exposed_ns, saves.at_most(exposed_ns), account.places_of(Use::pinned_copy),
       "Copies to or from the host or another device run with no compute beside them.", remedy});
}

}  // namespace kernmark::rules
