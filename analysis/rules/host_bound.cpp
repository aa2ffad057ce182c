// The GPU waits for launches, and no other cause fits.
#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "analysis/account/idle_causes.hpp"
#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

// Whether a graph would spare the host its time before the call. It does not spare what comes before the
// step's first launch or after a wait, nor a stretch that is too long for launching.
bool is_inside_graph(const Evidence& evidence, Index index) {
  const std::vector<StepModel::Call>& calls = evidence.model.calls;
  const StepModel::Call& call = calls[index];
  if (evidence.is_captured || index == 0 || call.kind != StepModel::Call::Kind::launch) return false;
  Index before = index - 1;
  while (before > 0 && calls[before].kind == StepModel::Call::Kind::back_pressure) --before;
  if (calls[before].is_wait() || calls[before].step != call.step) return false;
  // The compiler captures each of its graphs alone, and nothing between them.
  if (evidence.is_compiled &&
      !(evidence.is_in_compiled_graph(call.node) && evidence.is_in_compiled_graph(calls[before].node) &&
        evidence.node(call.node).invocation == evidence.node(calls[before].node).invocation))
    return false;
  return call.launching_ns < kShortestHostCodeNs;
}

// The syncs that stand in the way of capturing the whole step.
struct Obstacles {
  bool waits_for_size = false;
  bool waits_inside = false;
  // One is a library's, or part of a loop that another finding is about.
  bool cannot_be_moved = false;

  explicit Obstacles(const Evidence& evidence) {
    for (const Index call : evidence.regular_syncs()) {
      const StepModel::Call& wait = evidence.model.calls[call];
      if (wait.node == kNoIndex) continue;
      const StepModel::Node& before = evidence.node(wait.node);
      const std::string_view phase = evidence.phase(wait.node);
      const bool is_inside = before.step == wait.step && phase != phases::kInput && !phase.empty();
      waits_for_size = waits_for_size || is_for_size(evidence, wait);
      waits_inside = waits_inside || is_inside;
      cannot_be_moved = cannot_be_moved || evidence.is_claimed(wait) ||
                        (is_inside && evidence.is_of_model(wait.node) && wait.where.user_source);
    }
  }
};

bool have_steps_own_sizes(const Evidence& evidence) {
  std::vector<std::size_t> hashes(evidence.model.steps.size());
  for (const StepModel::Node& node : evidence.model.nodes)
    hashes[node.step] += boost::hash_value(std::pair(node.name, node.work().flops));
  return 2 * boost::unordered_flat_set<std::size_t>(hashes.begin(), hashes.end()).size() > hashes.size() + 2;
}

Remedy remedy_with_graph(const Evidence& evidence, bool is_left_to_compiler) {
  if (evidence.framework == Framework::jax) {
    return {"Jit the whole step as one function, and run several steps in one call.",
            "state, losses = jax.lax.scan(step, state, batches)"};
  }
  if (evidence.framework != Framework::pytorch) {
    return {"Capture the launches in a CUDA graph once, and replay it.",
            "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); step(stream);\n"
            "cudaStreamEndCapture(stream, &graph); cudaGraphInstantiate(&replay, graph);\n"
            "cudaGraphLaunch(replay, stream);  // in the loop"};
  }
  const auto generates = [&](Index node) {
    return mentions(view_of(evidence.node(node).source()), {"transformers/generation/"});
  };
  if (!evidence.is_training && !nodes_where(evidence, generates).empty()) {
    return {
        "Generate with a cache of fixed size, which lets transformers capture each token in a CUDA graph.",
        "model.generate(..., cache_implementation=\"static\")", Numerics::rounding};
  }
  if (evidence.is_compiled) {
    return {"Let the compiler capture CUDA graphs.",
            "model = torch.compile(model, mode=\"reduce-overhead\")"};
  }
  // Module.compile() would do nothing for one of PyTorch's own modules, such as TransformerEncoder.
  if (is_left_to_compiler) {
    return {"Compile the model with CUDA graphs, which leave the step's syncs outside.",
            "model = torch.compile(model, mode=\"reduce-overhead\")", Numerics::rounding};
  }
  if (!evidence.is_training) {
    return {"Capture the step in a CUDA graph after a few plain ones, and replay it.",
            "with torch.cuda.graph(graph := torch.cuda.CUDAGraph()): y = model(x)\n"
            "x.copy_(batch); graph.replay()  # in the loop"};
  }
  return {
      "Capture the step in a CUDA graph after a few plain ones on a side stream. Adam needs capturable=True.",
      "with torch.cuda.graph(graph := torch.cuda.CUDAGraph()): loss = train_step(x)\n"
      "x.copy_(batch); graph.replay()  # in the loop"};
}

Finding with_graph(const Evidence& evidence) {
  const StepModel& model = evidence.model;
  const Obstacles obstacles(evidence);
  const bool has_own_sizes = have_steps_own_sizes(evidence);
  const bool is_left_to_compiler =
      obstacles.cannot_be_moved && !obstacles.waits_for_size && evidence.framework == Framework::pytorch;
  Finding finding{.evidence = "The GPU finishes launches faster than the CPU makes them.",
                  .remedy = remedy_with_graph(evidence, is_left_to_compiler)};
  if (obstacles.waits_for_size) {
    finding.uncertainty = "ops whose size depends on data, such as nonzero(), must be rewritten first";
  } else if (has_own_sizes) {
    finding.uncertainty = "sizes change from step to step, and a graph needs them padded to fixed ones";
  } else if (obstacles.waits_inside && !is_left_to_compiler && !evidence.is_compiled) {
    finding.evidence += " A graph cannot hold the step's syncs, so move those out first.";
  }
  // The compiler also fuses. With a GPU that seldom waits, that is the finding `fusion`, and not this one.
  const bool waits_much = 6 * evidence.account.of(Use::waits_for_launch) > evidence.account.unprofiled();
  finding.saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    if (is_left_to_compiler && waits_much) fuse_chains(edit, evidence, outlook, 0);
    // Before each of its graphs, the compiler checks and copies the inputs.
    const double share = obstacles.waits_for_size                      ? outlook(0, 0.25, 1)
                         : has_own_sizes                               ? outlook(0.3, 0.8, 1)
                         : evidence.is_compiled || is_left_to_compiler ? outlook(0.6, 0.8, 1)
                                                                       : outlook(0.8, 1, 1);
    for (Index call = 0; call < model.calls.size(); ++call) {
      const Index node = model.calls[call].node;
      if (!is_inside_graph(evidence, call) || evidence.is_claimed(model.calls[call]) ||
          (is_left_to_compiler && !evidence.is_of_model(node)))
        continue;
      edit.shorten_launching(call, share);
      if (!obstacles.waits_for_size) edit.capture(node);
    }
  });
  return finding;
}

Finding without_graph(const Evidence& evidence) {
  const StepModel& model = evidence.model;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const StepModel::Stretch& gap : model.gaps) {
      if (gap.cause == Use::waits_for_launch && !is_inside_graph(evidence, gap.call) &&
          !evidence.is_claimed(model.calls[gap.call]))
        edit.shorten_host(gap.call,
                          outlook(0, 0.5, 1) * std::min(gap.ns(), model.calls[gap.call].launching_ns));
    }
  });
  return {.saves = saves,
          .evidence = evidence.is_captured
                          ? "The step is a CUDA graph already, and the GPU waits between its replays."
                          : "The GPU waits while the CPU does something else before this launch.",
          .remedy = {"Shorten what the CPU does there, or do it while the GPU still has work."},
          .uncertainty = "the trace does not show how much of that code can go"};
}

}  // namespace

void host_bound(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  if (account.of(Use::waits_for_launch) == 0) return;
  Finding finding =
      std::max(with_graph(evidence), without_graph(evidence),
               [](const Finding& a, const Finding& b) { return a.saves.likely < b.saves.likely; });
  finding.kind = "host_bound";
  finding.ns_per_step = account.per_step(account.of(Use::waits_for_launch));
  finding.places = account.places_of(Use::waits_for_launch);
  findings.push_back(std::move(finding));
}

}  // namespace kernmark::rules
