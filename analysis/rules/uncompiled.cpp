// Ops run one by one in a program that is otherwise compiled.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

constexpr std::size_t kFewestOpsOutsideJit = 8;
// XLA's runtime launches a program's next kernel sooner, and Python cannot.
constexpr double kShortestDispatchNs = 8000;

// Outside `jit`, each op is a program of one or two kernels. Many of those have the same kernel, and so no
// label.
std::vector<Nodes> ops_outside_jit(const Evidence& evidence) {
  boost::unordered_flat_map<std::uint32_t, std::size_t> launches;
  for (const StepModel::Node& node : evidence.model.nodes) ++launches[node.invocation];
  const auto is_alone = [&](Index index) {
    const StepModel::Node& node = evidence.node(index);
    if (node.is_in_graph() || node.call == kNoIndex) return false;
    if (node.invocation != kNoInvocation) return launches[node.invocation] <= 2;
    return (is_generated(evidence.class_at(index)) || evidence.kernel(index).starts_with("[memcpy HtoD")) &&
           evidence.model.calls[node.call].launching_ns >= kShortestDispatchNs;
  };
  std::vector<Nodes> runs = runs_in(evidence, is_alone, [](Index, Index) { return true; });
  std::erase_if(runs, [](const Nodes& run) { return run.size() < kFewestOpsOutsideJit; });
  return runs;
}

// Eager ops with a compiled graph of the same forward pass on either side.
std::vector<Nodes> ops_at_graph_breaks(const Evidence& evidence) {
  std::vector<Nodes> runs;
  for (const Nodes& sequence : evidence.sequences()) {
    Nodes eager;
    std::string_view phase;  // of the last compiled launch, if the pass has gone on since
    for (const Index node : sequence) {
      if (evidence.phase(node) != phase) {
        phase = {};
        eager.clear();
      }
      if (!evidence.is_in_compiled_graph(node)) {
        if (!phase.empty() && !evidence.op(node).empty() && !evidence.is_claimed(node)) eager.push_back(node);
        continue;
      }
      if (!eager.empty()) runs.push_back(std::exchange(eager, {}));
      if (evidence.phase(node) == phases::kForward || evidence.phase(node) == phases::kInference)
        phase = evidence.phase(node);
    }
  }
  return runs;
}

// The host's calls from the first of the ops up to the compiled launch after them.
void shorten_break(Edit& edit, const Evidence& evidence, const Nodes& ops, double share) {
  const std::vector<StepModel::Call>& calls = evidence.model.calls;
  const Index last = evidence.node(ops.back()).call;
  for (Index call = evidence.node(ops[0]).call; last != kNoIndex && call < calls.size(); ++call) {
    edit.shorten_launching(call, share);
    if (calls[call].kind == StepModel::Call::Kind::sync) edit.skip_wait(call);
    if (call > last && !calls[call].is_wait()) break;
  }
}

}  // namespace

void uncompiled(Evidence& evidence, Findings& findings) {
  const bool is_jax = evidence.framework == Framework::jax;
  if (!is_jax && !evidence.is_compiled) return;
  const std::vector<Nodes> runs = is_jax ? ops_outside_jit(evidence) : ops_at_graph_breaks(evidence);
  if (runs.empty()) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Nodes& run : runs) {
      for (const Index node : run) {
        const KernelClass kind = evidence.class_at(node);
        if (is_generated(kind) || is_eager_and_memory_bound(kind)) edit.scale(node, outlook(0.8, 0.5, 0.25));
      }
      shorten_break(edit, evidence, is_jax ? Nodes(run.begin(), run.end() - 1) : run,
                    is_jax ? outlook(0.8, 0.95, 1) : outlook(0.3, 0.7, 1));
    }
  });
  const Nodes all = flattened(runs);
  const double count = evidence.count_per_step(all);
  Finding& finding =
      findings.emplace_back(Finding{"uncompiled", evidence.ns_per_step(all), saves, evidence.places(all)});
  if (is_jax) {
    finding.evidence =
        fmt::format("{:.0f} ops a step run outside jax.jit, each as a program of its own.", count);
    finding.remedy = {"Move these lines into the jitted step, or into a jitted function of their own.",
                      "@jax.jit\ndef update(params, state, grads): ...", Numerics::rounding};
  } else {
    finding.evidence =
        fmt::format("Graph breaks leave {:.0f} eager launches a step between compiled graphs.", count);
    finding.remedy = {
        "Remove the break: no branch on a tensor's value, no item() and no print inside the model. "
        "With fullgraph, PyTorch names each one that is left.",
        "model = torch.compile(model, fullgraph=True)", Numerics::rounding};
  }
  if (evidence.is_notable(saves)) evidence.claim(all, Evidence::Claim::on_host_too);
}

}  // namespace kernmark::rules
