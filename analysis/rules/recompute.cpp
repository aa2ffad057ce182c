// Activation checkpointing runs forward a second time.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

// Of the host's time for launching, in transformers' Llama.
constexpr double kShareOfHooks = 0.25;
constexpr std::string_view kOffInTransformers = "model.gradient_checkpointing_disable()";
constexpr std::string_view kSomeLayers =
    "x = checkpoint(layer, x, use_reentrant=False) if number < checkpointed else layer(x)";

Remedy remedy_for_checkpoints(const Evidence& evidence, Index node) {
  if (evidence.framework == Framework::jax) {
    return {"If the memory allows, remove jax.checkpoint or remat, or let it keep the matmuls' results.",
            "jax.checkpoint(layer, policy=jax.checkpoint_policies.dots_saveable)"};
  }
  if (evidence.is_of_transformers(node)) {
    return {"If the memory allows, turn checkpointing off. The Trainer's setting is gradient_checkpointing.",
            kOffInTransformers};
  }
  return {"If the memory allows, turn checkpointing off, or keep it for only some of the layers.",
          kSomeLayers};
}

// PyTorch's checkpoints also hook each tensor that forward saves and backward takes, which costs the host.
void drop_checkpoints(Edit& edit, const Evidence& evidence, const Nodes& again, double share_of_hooks) {
  for (const Index node : again) edit.remove(node);
  for (Index node = 0; evidence.framework == Framework::pytorch && node < evidence.size(); ++node) {
    const Index call = evidence.node(node).call;
    if (evidence.is_of_model(node) && call != kNoIndex && !evidence.is_in_compiled_graph(node))
      edit.shorten_launching(call, share_of_hooks);
  }
}

// The share of the checkpoints that memory allows to drop.
void drop_what_fits(Evidence& evidence, const Nodes& again, Findings& findings) {
  const Bytes needed = evidence.memory->recomputed;
  const double share = std::min(1.0, evidence.spare_bytes() / static_cast<double>(needed));
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    drop_checkpoints(edit, evidence, again, outlook(0, kShareOfHooks, kShareOfHooks));
  });
  findings.push_back(
      {"recompute", evidence.ns_per_step(again), saves * share, evidence.places(again),
       fmt::format(
           "Activation checkpointing runs the forward pass again to save {}, and {} are free{}.",
           size_text(needed), size_text(evidence.memory->headroom().value_or(0)),
           share < 1 ? fmt::format(": enough for {:.0f}% of the layers", std::floor(100 * share)) : ""),
       share < 1 ? Remedy{"Checkpoint only the other layers.", kSomeLayers}
                 : Remedy{"Turn checkpointing off.",
                          evidence.is_of_transformers(again[0]) ? kOffInTransformers : "x = layer(x)"}});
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
  if (evidence.memory && evidence.memory->recomputed > 0) return drop_what_fits(evidence, again, findings);
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    if (outlook(0, 1, 1) > 0) drop_checkpoints(edit, evidence, again, kShareOfHooks);
  });
  findings.push_back({"recompute", evidence.ns_per_step(again), saves, evidence.places(again),
                      "Activation checkpointing runs the forward pass again during backward.",
                      remedy_for_checkpoints(evidence, again[0]),
                      "the trace does not show how many activations fit into memory"});
}

}  // namespace kernmark::rules
