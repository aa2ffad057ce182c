// Chains of memory-bound kernels pass large temporaries along.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

// A shorter kernel moves a few megabytes at most, and is bound by its launch.
constexpr Time kLargeKernelNs = 8000;

void add_finding(Evidence& evidence, Findings& findings, const std::vector<Nodes>& chains,
                 std::string_view what, const Remedy& remedy, const Saving& saves) {
  const Nodes all = flattened(chains);
  findings.push_back({"fusion", evidence.ns_per_step(all), saves, evidence.places(all),
                      fmt::format("{}, in {:.0f} kernels a step.", what, evidence.count_per_step(all)),
                      remedy});
  if (evidence.is_notable(saves)) evidence.claim(all);
}

// One call takes each chain's place, and the least, likely and most gain leave these `shares` of its time.
void add_replaced(Evidence& evidence, Findings& findings, const std::vector<Nodes>& chains,
                  std::string_view what, const Remedy& remedy, const std::array<double, 3>& shares) {
  if (chains.empty()) return;
  add_finding(
      evidence, findings, chains, what, remedy, evidence.saving([&](Edit& edit, const Outlook& outlook) {
        for (const Nodes& chain : chains) {
          const auto all = static_cast<double>(duration_of(evidence, chain));
          fuse(edit, evidence, chain, outlook(shares[0], shares[1], shares[2]) * all, outlook(0, 0.3, 0.8));
        }
      }));
}

enum class Among : std::uint8_t { unclaimed, all };

std::vector<Nodes> chains_in(const Evidence& evidence, Among among) {
  const auto fits = [&](Index node) {
    const std::string_view phase = evidence.phase(node);
    // A convolution's own bias and casts do fuse. A compiled graph's calls of PyTorch's kernels do not.
    return is_eager_and_memory_bound(evidence.class_at(node)) &&
           (among == Among::all || !evidence.is_claimed(node)) && phase != phases::kCommunication &&
           phase != phases::kInput && !evidence.is_in_compiled_graph(node);
  };
  std::vector<Nodes> chains =
      runs_in(evidence, fits, [&](Index a, Index b) { return evidence.phase(a) == evidence.phase(b); });
  const auto is_large = [&](Index node) { return evidence.node(node).duration() >= kLargeKernelNs; };
  // The kernels of one op, such as a norm's two passes, are no chain.
  const auto is_of_one_op = [&](const Nodes& chain) {
    return evidence.node(chain[0]).site_run != 0 &&
           evidence.class_at(longest_of(evidence, chain)) == KernelClass::norm &&
           evidence.node(chain[0]).site_run == evidence.node(chain.back()).site_run;
  };
  std::erase_if(chains, [&](const Nodes& chain) {
    return std::ranges::count_if(chain, is_large) < 2 || is_of_one_op(chain);
  });
  return chains;
}

// The compiler spares the host all but one launch of each chain, and each launch that is left costs it more.
void compile(Edit& edit, const Evidence& evidence, const Outlook& outlook) {
  fuse_chains(edit, evidence, outlook, 1);
  std::vector<bool> is_gone(evidence.size());
  for (const Nodes& chain : evidence.chains) {
    for (const Index node : chain) is_gone[node] = true;
    is_gone[longest_of(evidence, chain)] = false;
  }
  for (Index node = 0; node < evidence.size(); ++node) {
    const Index call = evidence.node(node).call;
    const bool is_compiled_now = evidence.is_of_model(node) && !evidence.is_in_compiled_graph(node);
    if (!is_compiled_now || call == kNoIndex || evidence.node(node).is_in_graph()) continue;
    // Statistics over the whole batch take kernels of their own.
    const bool comes_back = is_gone[node] && mentions(evidence.op(node), {"batch_norm"});
    if (!is_gone[node] || comes_back)
      edit.lengthen_launching(call, (comes_back ? 1 : 0) + outlook(0.6, 0.3, 0));
  }
}

// Inductor pads a matmul's operands where its own timing shows a gain. Where little else would be fused,
// padding by hand is the plainer fix.
void add_padding(const Evidence& evidence, Finding& finding) {
  Nodes padded;
  for (const auto& [node, left] : evidence.unaligned_matmuls) padded.push_back(node);
  const double padded_ns = evidence.gpu_ns_per_step(padded);
  if (padded.empty() || 4 * finding.saves.likely < padded_ns) return;
  finding.saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    compile(edit, evidence, outlook);
    for (const auto& [node, left] : evidence.unaligned_matmuls) edit.scale(node, outlook(1, left, left));
  });
  finding.ns_per_step += padded_ns;
  finding.evidence += " The gain includes the unaligned matmuls, which the compiler pads.";
}

// From a gather to the scatter after it. The rows between them need never exist.
std::vector<Nodes> messages_in(const Evidence& evidence) {
  std::vector<Nodes> messages;
  for (const Nodes& chain : chains_in(evidence, Among::unclaimed)) {
    Nodes since_gather;
    for (const Index node : chain) {
      const bool is_large = evidence.node(node).duration() >= kLargeKernelNs;
      const KernelClass kind = evidence.class_at(node);
      const bool begins =
          is_large && kind == KernelClass::gather && !mentions(evidence.op(node), {"embedding"});
      if (begins || !since_gather.empty()) since_gather.push_back(node);
      if (kind == KernelClass::softmax || kind == KernelClass::norm) since_gather.clear();
      if (is_large && kind == KernelClass::scatter && !since_gather.empty())
        messages.push_back(std::exchange(since_gather, {}));
    }
  }
  return messages;
}

// Adam's foreach form makes eight passes over the parameters, with three times the traffic of one.
std::vector<Nodes> foreach_updates_in(const Evidence& evidence) {
  constexpr std::size_t kFewestPasses = 3;
  const auto fits = [&](Index node) {
    return evidence.class_at(node) == KernelClass::foreach &&
           !mentions(evidence.kernel(node), {"Fused", "LpNorm"}) &&
           (evidence.phase(node) == phases::kOptimizer || !evidence.node(node).op());
  };
  std::vector<Nodes> updates = runs_in(evidence, fits, [](Index, Index) { return true; });
  std::erase_if(updates, [&](const Nodes& update) {
    std::size_t passes = 0;
    const OperationName* last = nullptr;
    for (const Index node : update)
      passes += std::exchange(last, evidence.node(node).name) != evidence.node(node).name;
    return passes < kFewestPasses;
  });
  return updates;
}

Remedy remedy_for_chains(const Evidence& evidence) {
  if (evidence.is_compiled) {
    return {"These lines are outside the compiled code. Compile them too.",
            "@torch.compile\ndef loss_of(logits, targets): ...", Numerics::rounding};
  }
  if (!evidence.is_training)
    return {"Compile the model, which fuses each chain.", "model = torch.compile(model)", Numerics::rounding};
  return {"Compile the model together with its loss, which fuses each chain.",
          "loss_of = torch.compile(lambda x, y: criterion(model(x), y))", Numerics::rounding};
}

}  // namespace

void fusion(Evidence& evidence, Findings& findings) {
  if (evidence.framework != Framework::pytorch) return;
  add_replaced(evidence, findings, foreach_updates_in(evidence),
               "The optimizer passes over all parameters once for each op",
               {"Give Adam, AdamW, SGD or Adagrad fused=True. For any other, compile its step().",
                "optimizer = torch.optim.AdamW(model.parameters(), ..., fused=True)", Numerics::rounding},
               {0.6, 0.45, 0.35});
  add_replaced(
      evidence, findings, messages_in(evidence),
      "Rows are gathered into a large temporary, and scattered from it",
      {"Do both in one sparse matmul. In PyG, pass the sparse matrix in the place of edge_index.",
       "adjacency = torch.sparse_coo_tensor(torch.stack([to, of]), weights).to_sparse_csr()  # once\n"
       "out = adjacency @ x",
       Numerics::rounding},
      {0.5, 0.2, 0.1});
  if (chains_in(evidence, Among::unclaimed).empty()) return;
  // The compiler also fuses what a more particular finding is about, such as attention's mask and softmax.
  evidence.chains = chains_in(evidence, Among::all);
  add_finding(evidence, findings, evidence.chains,
              "Elementwise ops, casts, norms and reductions pass large temporaries along",
              remedy_for_chains(evidence),
              evidence.saving([&](Edit& edit, const Outlook& outlook) { compile(edit, evidence, outlook); }));
  add_padding(evidence, findings.back());
}

}  // namespace kernmark::rules
