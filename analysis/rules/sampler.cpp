// A serving engine's sampler takes a notable part of the step.
#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {

void sampler(Evidence& evidence, Findings& findings) {
  // Picking the likeliest token takes one pass over the logits, which a few microseconds a request allow for.
  constexpr double kGreedyNs = 50'000;
  constexpr double kGreedyNsForEachRequest = 1000;
  const Nodes nodes =
      nodes_where(evidence, [&](Index node) { return evidence.phase(node) == phases::kSampling; });
  if (nodes.empty()) return;
  const double ns = evidence.gpu_ns_per_step(nodes);
  const double needed =
      (kGreedyNs + kGreedyNsForEachRequest * evidence.batch_at(nodes[0]).requests) / std::max(ns, 1.0);
  if (needed > 0.5) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : nodes) edit.scale(node, 1 - outlook(0, 0.7, 1) * (1 - needed));
  });
  findings.push_back({"sampler",
                      ns,
                      saves,
                      evidence.places(nodes),
                      "Sampling makes many passes over the logits.",
                      {"Use FlashInfer's sampler, which does not sort for top-k and top-p, and ask for "
                       "penalties and logprobs "
                       "only where they are needed. That draws other random tokens."},
                      "the trace does not show which settings the requests can do without"});
}

}  // namespace kernmark::rules
