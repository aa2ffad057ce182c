// By the counters, a long kernel leaves most multiprocessors idle.
#include <fmt/format.h>

#include "analysis/account/bound.hpp"
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {
namespace {

// A shorter kernel has too little work to spread.
constexpr Time kLongKernelNs = 50'000;
// Of the memory's peak, which a kernel that fills the GPU reaches.
constexpr double kUsualDramShare = 0.7;

bool is_underfilled(const Evidence& evidence, Index index) {
  const StepModel::Node& node = evidence.node(index);
  if (node.use != Use::compute || node.duration() < kLongKernelNs || evidence.is_claimed(index)) return false;
  const Measured measured = evidence.rates.of(node);
  return measured.ns > 0 && bound_of(measured, evidence.peaks) == Bound::parallelism;
}

Remedy remedy_for_underfilled(const Evidence& evidence, Index node) {
  if (mentions(evidence.kernel(node), {"scan_outer_dim"})) {
    return {"PyTorch gives each column of this scan one thread. Scan along the last dimension instead.",
            "y = x.transpose(dim, -1).contiguous().cumsum(-1).transpose(dim, -1)", Numerics::rounding};
  }
  if (evidence.framework == Framework::other || evidence.class_at(node) == KernelClass::other)
    return {"Split its work among more blocks, or run other work beside it on a second stream."};
  return {"Give this op more independent work at once: a larger batch, or several of its calls as one."};
}

}  // namespace

void underfilled(Evidence& evidence, Findings& findings) {
  if (evidence.rates.empty()) return;
  const Nodes nodes = nodes_where(evidence, [&](Index node) { return is_underfilled(evidence, node); });
  if (nodes.empty()) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : nodes) {
      const Measured measured = evidence.rates.of(evidence.node(node));
      const double when_filled = std::max(measured.per_ns(Counter::sm_active_ns),
                                          dram_share(measured, evidence.peaks) / kUsualDramShare);
      edit.scale(node, std::min(1.0, outlook(4, 1.5, 1) * when_filled));
    }
  });
  const Index longest = longest_of(evidence, nodes);
  const Remedy remedy = remedy_for_underfilled(evidence, longest);
  findings.push_back({"underfilled", evidence.gpu_ns_per_step(nodes), saves, evidence.places(nodes),
                      fmt::format("Long kernels keep only {:.0f}% of the multiprocessors busy.",
                                  100 * evidence.measured(nodes).per_ns(Counter::sm_active_ns)),
                      remedy,
                      remedy.code.empty() ? "the trace does not show how far that work can be split" : ""});
  if (evidence.is_notable(saves)) evidence.claim(nodes);
}

}  // namespace kernmark::rules
