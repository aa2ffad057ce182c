// A serving engine runs steps outside its CUDA graphs, and the GPU waits for their launches.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {

void uncaptured(Evidence& evidence, Findings& findings) {
  // Attention stays outside a step's graphs if those are piecewise.
  std::vector<bool> has_graph(evidence.model.steps.size());
  for (const StepModel::Node& node : evidence.model.nodes)
    has_graph[node.step] = has_graph[node.step] || node.is_in_graph();
  const Nodes eager = nodes_where(evidence, [&](Index node) {
    return !has_graph[evidence.node(node).step] && evidence.node(node).call != kNoIndex &&
           evidence.phase(node) == phases::kInference;
  });
  if (eager.empty()) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : eager) {
      edit.shorten_launching(evidence.node(node).call, outlook(0.5, 0.9, 1));
      edit.capture(node);
    }
  });
  const auto tokens_at = [&](Index node) { return evidence.batch_at(node).tokens; };
  findings.push_back(
      {"uncaptured",
       evidence.ns_per_step(eager) - evidence.gpu_ns_per_step(eager),
       saves,
       evidence.places(eager),
       fmt::format(
           "Steps of up to {} tokens run outside the CUDA graphs, and the GPU waits for their launches.",
           tokens_at(*std::ranges::max_element(eager, {}, tokens_at))),
       {"Turn graphs on, and capture up to that size: --max-cudagraph-capture-size and no --enforce-eager in "
        "vLLM, "
        "--cuda-graph-max-bs-decode in SGLang."}});
  if (evidence.is_notable(saves)) evidence.claim(eager, Evidence::Claim::on_host_too);
}

}  // namespace kernmark::rules
