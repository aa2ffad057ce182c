// A serving engine fills a batch up to the size of one of its CUDA graphs.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"

namespace kernmark::rules {
namespace {

// With fewer tokens, reading the weights takes longer than the arithmetic, and padding is free. That number
// is about the device's flops for each byte.
double tokens_at_ridge(const Peaks& peaks) {
  constexpr double kOfUnknownDevice = 250;
  const double flops = peaks.flops_of(DataType::bfloat16);
  return flops > 0 && peaks.bytes > 0 ? flops / peaks.bytes : kOfUnknownDevice;
}

}  // namespace

void padding(Evidence& evidence, Findings& findings) {
  const double ridge = tokens_at_ridge(evidence.peaks);
  // Attention skips the padding.
  const Nodes padded = nodes_where(evidence, [&](Index node) {
    const Batch batch = evidence.batch_at(node);
    return batch.padded > std::max<double>(batch.tokens, ridge) && evidence.node(node).is_in_graph() &&
           evidence.node(node).use == Use::compute && evidence.class_at(node) != KernelClass::attention;
  });
  if (padded.empty()) return;
  const auto wasted_share = [&](Index node) {
    return 1 - std::max<double>(evidence.batch_at(node).tokens, ridge) / evidence.batch_at(node).padded;
  };
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : padded) edit.scale(node, 1 - outlook(0.3, 0.8, 1) * wasted_share(node));
  });
  double wasted_ns = 0;
  for (const Index node : padded) wasted_ns += wasted_share(node) * evidence.gpu_ns_per_step({node});
  const Batch worst = evidence.batch_at(*std::ranges::max_element(padded, {}, wasted_share));
  findings.push_back({"padding",
                      wasted_ns,
                      saves,
                      evidence.places(padded),
                      fmt::format("Batches are padded to the size of a CUDA graph, as from {} tokens to {}.",
                                  worst.tokens, worst.padded),
                      {"Capture graphs of the sizes that come: --cudagraph-capture-sizes in vLLM, "
                       "--cuda-graph-bs-decode in SGLang."}});
}

}  // namespace kernmark::rules
