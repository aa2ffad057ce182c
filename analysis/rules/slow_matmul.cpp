// Large matmuls far below their roofline, whose operands show why.
#include <fmt/format.h>

#include "analysis/rules/rules.hpp"

namespace kernmark::rules {
namespace {

// A smaller matmul cannot fill a device, whatever its type and sizes.
constexpr double kLargeFlops = 1e9;
// The share of its roofline that a large matmul with good operands reaches.
constexpr double kUsualShare = 0.6;
constexpr double kFarBelow = kUsualShare / 2;
// Above this, memory bounds a matmul on no listed device, so its bandwidth need not be known.
constexpr double kFlopsPerByteAtRidge = 400;

struct SlowSite {
  const SiteDetails* site;
  Nodes nodes;
  double runs = 0;
  // Of its roofline with good operands.
  double share = 0;
};

bool lacks_tensor_cores(const Operands& operands) {
  return operands.kind == WorkKind::product && operands.dtype == DataType::float32;
}

std::vector<SlowSite> large_sites(const Evidence& evidence) {
  std::vector<SlowSite> sites;
  boost::unordered_flat_map<const SiteDetails*, std::size_t> positions;
  for (Index node = 0; node < evidence.size(); ++node) {
    const SiteDetails* site = evidence.node(node).site;
    if (!site || site->work.flops < kLargeFlops || evidence.is_claimed(node) ||
        (site->operands.kind != WorkKind::product && site->operands.kind != WorkKind::convolution))
      continue;
    const auto [position, is_new] = positions.try_emplace(site, sites.size());
    SlowSite& slow = is_new ? sites.emplace_back(SlowSite{site}) : sites[position->second];
    // A call may begin with a memset.
    slow.runs += evidence.node(node).starts_work ? 1 : 0;
    if (evidence.node(node).use == Use::compute) slow.nodes.push_back(node);
  }
  std::erase_if(sites, [](const SlowSite& slow) { return slow.nodes.empty(); });
  return sites;
}

// 0 if its operands are good, or a peak is not known.
double share_of_roofline(const Evidence& evidence, const SlowSite& slow) {
  const Operands& operands = slow.site->operands;
  const bool is_float32 = lacks_tensor_cores(operands);
  // An op's shapes do not say whether TF32 was allowed, but its kernel's name does.
  if (is_float32 && mentions(evidence.kernel(longest_of(evidence, slow.nodes)), {"tf32", "tensorop"}))
    return 0;
  const Work& work = slow.site->work;
  const Peaks peaks =
      work.flops > kFlopsPerByteAtRidge * work.bytes ? evidence.peaks.at_least() : evidence.peaks;
  if (is_float32 ? peaks.flops_of(DataType::tf32) == 0 : operands.unaligned_size == 0) return 0;
  const Operands with_fix = is_float32 ? Operands{.dtype = DataType::tf32} : operands;
  const Time ns = std::max<Time>(duration_of(evidence, slow.nodes), 1);
  double least = slow.runs * peaks.least_ns(work, with_fix);
  // Its traffic is that of the slow kernel, so only the clock carries over.
  if (const Measured measured = evidence.measured(slow.nodes); measured.covers(ns))
    least *= peaks.slowdown_of(measured);
  return least / static_cast<double>(ns);
}

Remedy remedy_for_float32(Framework framework) {
  if (framework == Framework::jax) {
    return {"Compute in bfloat16, or do not ask for the highest precision.",
            "jax.config.update(\"jax_default_matmul_precision\", \"tensorfloat32\")", Numerics::precision};
  }
  if (framework == Framework::pytorch) {
    return {
        "Run the forward pass in bfloat16. Or keep float32 tensors, and allow TF32 with "
        "torch.set_float32_matmul_precision(\"high\").",
        "with torch.autocast(\"cuda\", torch.bfloat16):", Numerics::precision};
  }
  return {"Use half precision, or allow TF32.", "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);",
          Numerics::precision};
}

int elements_in_16_bytes(DataType dtype) {
  switch (dtype) {
    case DataType::float64:
      return 2;
    case DataType::tf32:
      return 4;
    case DataType::float8:
    case DataType::int8:
      return 16;
    case DataType::float4:
      return 32;
    default:
      return 8;
  }
}

void add_slow(const Evidence& evidence, Findings& findings, const std::vector<SlowSite>& sites) {
  if (sites.empty()) return;
  Finding finding{"slow_matmul"};
  finding.saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const SlowSite& slow : sites) {
      for (const Index node : slow.nodes) edit.scale(node, slow.share / outlook(0.4, kUsualShare, 0.8));
    }
  });
  for (const SlowSite& slow : sites) {
    finding.ns_per_step += (1 - slow.share / kUsualShare) * evidence.gpu_ns_per_step(slow.nodes);
    add_costs(finding.places, evidence.places(slow.nodes));
  }
  const Operands& main = std::ranges::max_element(sites, {}, [&](const SlowSite& slow) {
                           return duration_of(evidence, slow.nodes);
                         })->site->operands;
  const std::string subject =
      fmt::format("This {}{}", main.kind == WorkKind::product ? "matmul" : "convolution",
                  main.shapes ? fmt::format(" ({})", main.shapes->view) : "");
  if (lacks_tensor_cores(main)) {
    finding.evidence = subject + " runs in float32, without tensor cores.";
    finding.remedy = remedy_for_float32(evidence.framework);
  } else {
    finding.evidence =
        fmt::format("{} cannot use the fastest kernels, since its size {} is not a multiple of {}.", subject,
                    main.unaligned_size, elements_in_16_bytes(main.dtype));
    finding.remedy = {"Pad that size to a multiple of 64. Mask or ignore what the padding computes.",
                      "size = (size + 63) // 64 * 64"};
    if (evidence.framework == Framework::other) finding.remedy.code = "size = (size + 63) / 64 * 64;";
  }
  findings.push_back(std::move(finding));
}

}  // namespace

void slow_matmul(Evidence& evidence, Findings& findings) {
  std::vector<SlowSite> in_float32;
  std::vector<SlowSite> unaligned;
  for (SlowSite& slow : large_sites(evidence)) {
    slow.share = share_of_roofline(evidence, slow);
    if (slow.share > 0 && slow.share <= kFarBelow)
      (lacks_tensor_cores(slow.site->operands) ? in_float32 : unaligned).push_back(std::move(slow));
  }
  add_slow(evidence, findings, in_float32);
  add_slow(evidence, findings, unaligned);
  for (const SlowSite& slow : unaligned) {
    for (const Index node : slow.nodes) {
      if (slow.site->operands.kind == WorkKind::product && evidence.is_of_model(node) &&
          !evidence.is_in_compiled_graph(node))
        evidence.unaligned_matmuls.emplace_back(node, slow.share / kUsualShare);
    }
  }
}

}  // namespace kernmark::rules
