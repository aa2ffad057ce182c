// A softmax between batched matmuls: attention's scores are written to memory, and read again.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

// Scaling, masks, biases, casts and dropout take this many kernels at most.
constexpr std::ptrdiff_t kMostKernelsBetween = 16;

// The positions in a sequence of one attention's first and last matmul.
struct Extent {
  std::ptrdiff_t first;
  std::ptrdiff_t last;
};

// Nothing where the trace does not say.
std::optional<bool> is_batched(const Evidence& evidence, Index node) {
  const SiteDetails* site = evidence.node(node).site;
  if (const std::string_view shapes = view_of(site ? site->operands.shapes : nullptr); !shapes.empty()) {
    // cuBLAS's m, n and k; or the factors, as in "[96,1024,64] [96,64,1024]".
    return shapes[0] == '[' ? std::ranges::count(shapes, ',') >= 4 : mentions(shapes, {"batch="});
  }
  const std::string_view op = evidence.op(node);
  if (mentions(op, {"bmm", "einsum", "attention"})) return true;
  return op == "mm" || mentions(op, {"linear", "addmm", "= mm"}) ? std::optional(false) : std::nullopt;
}

// Each of attention's matmuls has about the same work. A router's or a classifier's has not.
bool are_of_attention(const Evidence& evidence, Index a, Index b) {
  if (!is_batched(evidence, a).value_or(true) || !is_batched(evidence, b).value_or(true)) return false;
  const Work of_a = evidence.node(a).work();
  const Work of_b = evidence.node(b).work();
  if (of_a.flops > 0 && of_b.flops > 0)
    return std::max(of_a.flops, of_b.flops) <= 2 * std::min(of_a.flops, of_b.flops);
  const auto [shorter, longer] = std::minmax({evidence.node(a).duration(), evidence.node(b).duration()});
  return longer <= 3 * shorter;
}

bool is_softmax(const Evidence& evidence, Index node) {
  return (evidence.class_at(node) == KernelClass::softmax ||
          evidence.class_at(node) == KernelClass::generated_softmax) &&
         !mentions(evidence.op(node), {"log_softmax", "cross_entropy"}) &&
         !mentions(evidence.kernel(node), {"LogSoftMax"});
}

// Past kernels that only work on the scores. A loss has a reduction, and so has a softmax that allows for
// empty rows.
std::optional<std::ptrdiff_t> next_matmul(const Evidence& evidence, const Nodes& sequence,
                                          std::ptrdiff_t from, std::ptrdiff_t direction) {
  bool has_reduction = false;
  for (std::ptrdiff_t at = from + direction;
       at >= 0 && at < std::ssize(sequence) && std::abs(at - from) <= kMostKernelsBetween; at += direction) {
    const Index node = sequence[at];
    const KernelClass kind = evidence.class_at(node);
    if (evidence.phase(node) != evidence.phase(sequence[from]) && !evidence.phase(node).empty()) break;
    if (kind == KernelClass::matmul)
      return is_batched(evidence, node).value_or(!has_reduction) ? std::optional(at) : std::nullopt;
    has_reduction = has_reduction || kind == KernelClass::reduction;
    if (!is_generated(kind) && (kind < KernelClass::copy || kind > KernelClass::softmax)) break;
  }
  return std::nullopt;
}

std::optional<Extent> attention_around(const Evidence& evidence, const Nodes& sequence,
                                       std::ptrdiff_t softmax) {
  const std::optional<std::ptrdiff_t> before = next_matmul(evidence, sequence, softmax, -1);
  const std::optional<std::ptrdiff_t> after = next_matmul(evidence, sequence, softmax, 1);
  if (!before || !after || !are_of_attention(evidence, sequence[*before], sequence[*after]))
    return std::nullopt;
  const Index node = sequence[softmax];
  if (evidence.phase(node) != phases::kBackward && !mentions(evidence.kernel(node), {"ackward"}))
    return Extent{*before, *after};
  // Each of the two has two gradients.
  const auto with_other = [&](std::ptrdiff_t at, std::ptrdiff_t direction) {
    const std::optional<std::ptrdiff_t> other = next_matmul(evidence, sequence, at, direction);
    return other && are_of_attention(evidence, sequence[at], sequence[*other]) ? *other : at;
  };
  return Extent{with_other(*before, -1), with_other(*after, 1)};
}

std::vector<Nodes> attentions_in(const Evidence& evidence) {
  std::vector<Nodes> found;
  for (const Nodes& sequence : evidence.sequences()) {
    std::ptrdiff_t taken = 0;
    for (std::ptrdiff_t at = 0; at < std::ssize(sequence); ++at) {
      const std::optional<Extent> extent =
          is_softmax(evidence, sequence[at]) ? attention_around(evidence, sequence, at) : std::nullopt;
      if (!extent) continue;
      found.emplace_back(sequence.begin() + std::max(extent->first, taken),
                         sequence.begin() + extent->last + 1);
      at = extent->last;
      taken = at + 1;
    }
  }
  return found;
}

// A fused kernel does the same flops faster than the matmuls do, which wait for the scores' memory. It needs
// no aligned lengths, and skips half if the mask is causal.
double ns_of_matmuls(const Evidence& evidence, const Nodes& attention) {
  constexpr double kUnalignedSlowdown = 4;
  double ns = 0;
  for (const Index index : attention) {
    const StepModel::Node& node = evidence.node(index);
    const bool is_unaligned = node.site && node.site->operands.unaligned_size != 0;
    if (evidence.class_at(index) == KernelClass::matmul)
      ns += static_cast<double>(node.duration()) / (is_unaligned ? kUnalignedSlowdown : 1);
  }
  return ns;
}

Remedy remedy_for_attention(const Evidence& evidence, Index node) {
  if (evidence.framework == Framework::jax) {
    return {"Use cuDNN's fused attention, in bfloat16 or float16. In Flax, call it from attention_fn.",
            "y = jax.nn.dot_product_attention(q, k, v, is_causal=..., implementation=\"cudnn\")",
            Numerics::rounding};
  }
  if (evidence.framework != Framework::pytorch)
    return {"Use a fused kernel, such as cuDNN's attention or FlashAttention.", "", Numerics::rounding};
  if (mentions(evidence.op(node), {"scaled_dot_product"})) {
    return {
        "This call has fallen back on PyTorch's math back end. Forbid that, and PyTorch says what the fused "
        "kernels need; often it is 4 dimensions, or half precision.",
        "torch.backends.cuda.enable_math_sdp(False)", Numerics::rounding};
  }
  if (evidence.is_of_transformers(node)) {
    return {"Load the model with fused attention, and do not ask for output_attentions.",
            "model = AutoModel.from_pretrained(name, attn_implementation=\"sdpa\")", Numerics::rounding};
  }
  return {"Replace the lines from the first matmul to the second with one fused call.",
          "y = F.scaled_dot_product_attention(q, k, v, is_causal=...)  # or attn_mask=", Numerics::rounding};
}

}  // namespace

void unfused_attention(Evidence& evidence, Findings& findings) {
  const std::vector<Nodes> attentions = attentions_in(evidence);
  if (attentions.empty()) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Nodes& each : attentions) {
      const double fused = outlook(1.5, 0.6, 0.4) * ns_of_matmuls(evidence, each);
      fuse(edit, evidence, each, std::min(fused, static_cast<double>(duration_of(evidence, each))),
           outlook(0.5, 0.8, 1));
    }
  });
  const Nodes all = flattened(attentions);
  findings.push_back(
      {"unfused_attention", evidence.ns_per_step(all), saves, evidence.places(all),
       fmt::format("Attention writes its scores to memory and reads them again, in {:.0f} kernels a step.",
                   evidence.count_per_step(all)),
       remedy_for_attention(evidence, longest_of(evidence, attentions[0]))});
  if (evidence.is_notable(saves)) evidence.claim(all);
}

}  // namespace kernmark::rules
