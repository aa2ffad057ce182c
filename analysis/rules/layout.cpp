// Kernels that only convert, cast or copy.
#include <fmt/format.h>

#include <map>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

void add_channels_last(Evidence& evidence, Findings& findings) {
  // PyTorch has no such layout for one dimension, and XLA chooses its own.
  const auto has_op = [&](std::initializer_list<std::string_view> names) {
    return !nodes_where(evidence, [&](Index node) { return mentions(evidence.op(node), names); }).empty();
  };
  const Nodes conversions = nodes_where(
      evidence, [&](Index node) { return evidence.class_at(node) == KernelClass::layout_conversion; });
  if (conversions.empty() || evidence.framework == Framework::jax || evidence.is_compiled) return;
  const bool is_3d = has_op({"conv3d", "conv_transpose3d"});
  if (has_op({"conv1d", "conv_transpose1d"}) && !has_op({"conv2d"}) && !is_3d) return;
  // These have a block for each channel, which leaves most of the GPU idle. Their channels-last forms do not.
  const Nodes norms = nodes_where(evidence, [&](Index node) {
    return mentions(evidence.kernel(node),
                    {"batch_norm_collect_statistics_kernel", "batch_norm_backward_kernel"});
  });
  const bool has_group_norm = has_op({"group_norm", "instance_norm"});
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : conversions)
      has_group_norm ? edit.scale(node, outlook(1, 0.7, 0)) : edit.remove(node, 0.3);
    for (const Index node : norms) edit.scale(node, outlook(0.9, 0.4, 0.3));
  });
  const Nodes all = flattened({conversions, norms});
  const Remedy remedy =
      evidence.framework != Framework::pytorch
          ? Remedy{"Keep the tensors in NHWC, and describe them so to cuDNN.", "", Numerics::rounding}
          : Remedy{"Keep the model and its input in channels-last layout.",
                   is_3d ? "model = model.to(memory_format=torch.channels_last_3d)\n"
                           "x = x.contiguous(memory_format=torch.channels_last_3d)"
                         : "model = model.to(memory_format=torch.channels_last)\n"
                           "x = x.contiguous(memory_format=torch.channels_last)",
                   Numerics::rounding};
  findings.push_back({"layout", evidence.gpu_ns_per_step(all), saves, evidence.places(all),
                      fmt::format("Convolutions convert between NCHW and NHWC {:.0f} times a step{}.",
                                  evidence.count_per_step(conversions),
                                  norms.empty() ? "" : ", and batch norm runs its slower NCHW kernels"),
                      remedy, has_group_norm ? "group norm may convert the layout back" : ""});
  if (evidence.is_notable(saves)) evidence.claim(conversions);
}

// Training needs its float32 weights. Inference does not.
void add_repeated_casts(Evidence& evidence, Findings& findings) {
  const Nodes casts = nodes_where(evidence, [&](Index node) {
    return evidence.phase(node) == phases::kInference &&
           mentions(evidence.kernel(node), {"float16_copy_kernel"}) &&
           (evidence.op(node) == "linear" || evidence.op(node).starts_with("conv"));
  });
  if (casts.empty() || evidence.is_training) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : casts) edit.remove(node, outlook(0.5, 0.8, 1));
  });
  findings.push_back({"layout",
                      evidence.ns_per_step(casts),
                      saves,
                      evidence.places(casts),
                      fmt::format("Autocast converts weights and inputs again in each step, {:.0f} times.",
                                  evidence.count_per_step(casts)),
                      {"Convert the model and its input once, and drop autocast.",
                       "model = model.to(torch.bfloat16)", Numerics::precision}});
  if (evidence.is_notable(saves)) evidence.claim(casts);
}

// The line that spends the most on copies which it asks for by name.
void add_explicit_copies(Evidence& evidence, Findings& findings) {
  std::map<std::pair<std::string_view, std::string_view>, Nodes> by_line;
  for (Index node = 0; node < evidence.size(); ++node) {
    const std::string_view op = evidence.op(node);
    if (evidence.class_at(node) == KernelClass::copy && !evidence.is_claimed(node) &&
        evidence.phase(node) != phases::kBackward && (op == "cat" || op == "contiguous" || op == "clone"))
      by_line[{view_of(evidence.node(node).source()), op}].push_back(node);
  }
  if (by_line.empty()) return;
  const Nodes& copies = std::ranges::max_element(by_line, {}, [&](const auto& line) {
                          return duration_of(evidence, line.second);
                        })->second;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index node : copies) edit.scale(node, outlook(1, 0.5, 0));
  });
  const std::string_view op = evidence.op(copies[0]);
  const Remedy remedy = op == "cat" ? Remedy{"Allocate the whole tensor once, and write each part into it.",
                                             "cache[:, :, start:end] = new"}
                                    : Remedy{"Drop the call, or have the op before it produce that layout."};
  findings.push_back({"layout", evidence.gpu_ns_per_step(copies), saves, evidence.places(copies),
                      fmt::format("{}() only copies memory.", op), remedy,
                      "the ops around it may need a copy in any case"});
}

}  // namespace

void layout(Evidence& evidence, Findings& findings) {
  add_channels_last(evidence, findings);
  add_repeated_casts(evidence, findings);
  add_explicit_copies(evidence, findings);
}

}  // namespace kernmark::rules
