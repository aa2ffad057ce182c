// Activation checkpointing runs forward a second time.
#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

Remedy remedy_for_checkpoints(const Evidence& evidence, Index node) {
  if (evidence.framework == Framework::jax) {
    return {"If the memory allows, remove jax.checkpoint or remat, or let it keep the matmuls' results.",
            "jax.checkpoint(layer, policy=jax.checkpoint_policies.dots_saveable)"};
  }
  if (view_of(evidence.node(node).source()).starts_with("transformers/")) {
    return {"If the memory allows, turn checkpointing off. The Trainer's setting is gradient_checkpointing.",
            "model.gradient_checkpointing_disable()"};
  }
  return {"If the memory allows, turn checkpointing off, or keep it for only some of the layers.",
          "x = checkpoint(layer, x, use_reentrant=False) if number < checkpointed else layer(x)"};
}

}  // namespace

void recompute(Evidence& evidence, Findings& findings) {
  const Nodes again =
      nodes_where(evidence, [&](Index node) { return evidence.phase(node) == phases::kRecompute; });
  // Recomputing only elementwise ops can be faster than keeping their results.
  const auto is_heavy = [&](Index node) {
    const KernelClass kind = evidence.class_at(node);
    return kind == KernelClass::matmul || kind == KernelClass::convolution || kind == KernelClass::attention;
  };
  if (evidence.has_failed || std::ranges::none_of(again, is_heavy)) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    if (outlook(0, 1, 1) == 0) return;
    for (const Index node : again) edit.remove(node);
  });
  findings.push_back({"recompute", evidence.ns_per_step(again), saves, evidence.places(again),
                      "Activation checkpointing runs the forward pass again during backward.",
                      remedy_for_checkpoints(evidence, again[0]),
                      "the trace does not show how many activations fit into memory"});
}

}  // namespace kernmark::rules
