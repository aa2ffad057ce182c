// The GPU waits while the host does something other than launching. One edit serves all such findings: the
// host goes on without it.
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {
namespace {

struct Delay {
  std::string_view kind;
  Use cause;
  std::string_view evidence;
  Remedy remedy;
  std::string_view uncertainty;
};

Delay compiling(const Evidence& evidence) {
  const std::array<Time, kBuilders>& times = evidence.account.compiling;
  const auto builder = static_cast<Builder>(std::ranges::max_element(times) - times.begin());
  const bool is_pytorch = evidence.framework == Framework::pytorch;
  Remedy remedy{"Pad inputs to a few fixed shapes."};
  if (evidence.is_serving()) {
    remedy = {
        "Before real load, send requests of each size and sampling setting, and keep Triton's cache between "
        "starts."};
  } else if (is_pytorch && builder == Builder::planner) {
    remedy = {"Pad inputs to a few fixed shapes, and mask the padding.",
              "x = F.pad(x, (0, -x.shape[-1] % 64))", Numerics::rounding};
  } else if (is_pytorch && evidence.is_compiled) {
    remedy = {"Pad inputs to a few fixed shapes, or mark the size that changes as dynamic.",
              "torch._dynamo.mark_dynamic(x, 1)"};
  } else if (evidence.framework == Framework::jax) {
    remedy = {
        "Pad inputs to a few fixed shapes, and call jax.jit once, outside the loop. This names each cause:",
        "jax.config.update(\"jax_explain_cache_misses\", True)"};
  }
  constexpr std::array<std::string_view, kBuilders> kByBuilder{
      "After the warm-up, the GPU waits while a compiler or its autotuner makes new kernels.",
      "After the warm-up, the GPU waits while cuDNN makes plans, as it does for each new shape.",
      "After the warm-up, the GPU waits long for new kernels, which later steps run too: a compiler or a "
      "library "
      "has built them."};
  return {"recompile", Use::waits_for_compiler, kByBuilder.at(static_cast<std::size_t>(builder)), remedy};
}

std::array<Delay, 6> delays_for(const Evidence& evidence) {
  const Remedy keep_memory =
      evidence.framework == Framework::pytorch
          ? Remedy{"Do not call empty_cache() in the loop. If sizes vary, let the allocator's segments grow.",
                   "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"}
          : Remedy{
                "Allocate once, and keep the buffers from step to step. Or use cudaMallocAsync and "
                "cudaFreeAsync."};
  return {{
      compiling(evidence),
      {"input",
       Use::waits_for_loader,
       "The GPU has no work while the CPU is in the data loader.",
       {"Give the DataLoader more workers, so that batches are ready before they are needed.",
        "loader = DataLoader(..., num_workers=8, persistent_workers=True)"}},
      {"blocked",
       Use::waits_for_blocked_host,
       "The GPU has no work while the CPU is blocked: asleep, or waiting for a file, a socket, a lock or the "
       "GIL.",
       {"Remove the wait, or move it to another thread."}},
      {"garbage_collection",
       Use::waits_for_collector,
       "The GPU has no work while Python collects garbage.",
       {"Do not call gc.collect() in every step, and keep what the set-up has made out of later collections.",
        "gc.freeze()  # before the loop"}},
      {"allocator", Use::waits_for_allocator,
       "The GPU has no work while the CPU allocates or frees memory through CUDA.", keep_memory},
      {"host_code",
       Use::waits_for_host_code,
       "The GPU has no work while the CPU runs code that launches nothing.",
       {evidence.is_serving() ? "Give the engine a core of its own. If the line is a plug-in's, shorten it."
                              : "Do that less often, on the GPU, or on another thread."},
       "the trace does not show how much of that code can go"},
  }};
}

double ns_with_cause(const StepModel& model, const std::vector<StepModel::Stretch>& stretches, Use cause) {
  double ns = 0;
  for (const StepModel::Stretch& each : stretches)
    ns += each.cause == cause && model.is_measured(model.calls[each.call]) ? each.ns() : 0;
  return ns;
}

}  // namespace

void host_delays(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  const StepModel& model = evidence.model;
  for (const Delay& delay : delays_for(evidence)) {
    const double ns = account.per_step(account.of(delay.cause));
    if (ns == 0) continue;
    const double least = delay.uncertainty.empty() ? 0.8 : 0;
    Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
      for (const StepModel::Stretch& each : model.delays) {
        if (each.cause == delay.cause) edit.shorten_host(each.call, outlook(least, 1, 1) * each.ns());
      }
    });
    // Such delays can come in only some steps, and the modelled ones may have more or fewer than their share.
    const double in_model = evidence.per_step(ns_with_cause(model, model.gaps, delay.cause));
    const double step_ns = account.per_step(account.unprofiled());
    if (in_model < 0.8 * ns || in_model > 2 * ns) saves = Saving{least, 1, 1} * ns;
    findings.push_back({delay.kind, ns, saves.at_most(step_ns), account.places_of(delay.cause),
                        std::string(delay.evidence), delay.remedy, delay.uncertainty});
  }
}

}  // namespace kernmark::rules
