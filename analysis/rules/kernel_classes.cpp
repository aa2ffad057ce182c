#include "analysis/rules/kernel_classes.hpp"

namespace kernmark {
namespace {

// The first row with a word in the kernel's name decides.
const std::vector<std::pair<KernelClass, std::vector<std::string_view>>>& classes_by_word() {
  static const std::vector<std::pair<KernelClass, std::vector<std::string_view>>> rows{
      {KernelClass::layout_conversion, {"nchwToNhwc", "nhwcToNchw", "batched_transpose_"}},
      {KernelClass::foreach, {"multi_tensor_apply_kernel"}},
      {KernelClass::attention, {"flash", "fmha", "sdpa", "attn_fwd", "attn_bwd"}},
      {KernelClass::convolution, {"fprop", "dgrad", "wgrad", "convolve", "conv_depthwise", "winograd"}},
      {KernelClass::matmul, {"gemm", "gemv", "nvjet", "Cijk_"}},
      {KernelClass::gather, {"vectorized_gather_kernel", "indexSelect", "index_kernel_impl"}},
      {KernelClass::scatter,
       {"indexFunc", "indexing_backward_kernel", "index_put_kernel_impl", "ReduceAdd", "scatter_kernel"}},
      {KernelClass::gather, {"_scatter_gather_elementwise_kernel"}},
      {KernelClass::softmax, {"softmax_warp_", "cunn_SoftMax"}},
      {KernelClass::norm,
       {"layer_norm", "LayerNorm", "GammaBetaBackward", "batch_norm", "bn_fw_", "bn_bw_", "RowwiseMoments"}},
      {KernelClass::copy, {"_copy_kernel", "CatArrayBatchedCopy"}},
      {KernelClass::elementwise, {"elementwise_kernel", "fused_dropout_kernel"}},
      {KernelClass::reduction, {"native::reduce_kernel", "nll_loss_"}},
  };
  return rows;
}

KernelClass class_of_generated(std::string_view kernel, std::string_view op) {
  if (kernel.starts_with("gemm_fusion") || kernel.starts_with("triton_gemm")) return KernelClass::matmul;
  if (kernel.starts_with("triton_tem_"))
    return mentions(kernel, {"flex_attention"}) ? KernelClass::attention : KernelClass::matmul;
  // XLA lists the ops that a softmax consists of.
  const bool is_softmax = (mentions(kernel, {"softmax"}) && !mentions(kernel, {"log_softmax"})) ||
                          (mentions(op, {" exp"}) && mentions(op, {" reduce_max", " reduce_sum"}));
  return is_softmax ? KernelClass::generated_softmax : KernelClass::generated;
}

}  // namespace

bool is_of_inductor(std::string_view kernel) {
  return kernel.starts_with("triton_") && mentions(kernel, {"_poi_", "_red_", "_per_", "_tem_", "_for_"});
}

bool is_of_xla(std::string_view kernel) {
  const bool has_prefix = kernel.starts_with("loop_") || kernel.starts_with("input_") ||
                          kernel.starts_with("gemm_") || kernel.starts_with("fusion");
  return !mentions(kernel, {"("}) &&
         (kernel.starts_with("wrapped_") || (has_prefix && mentions(kernel, {"fusion"})));
}

KernelClass class_of(const Launch& launch) {
  const std::string_view kernel = launch.name->readable->view;
  const std::string_view op = view_of(launch.op());
  if (launch.name->moves_data()) {
    return mentions(kernel, {"memset"})   ? KernelClass::memset
           : launch.name->leaves_device() ? KernelClass::other
                                          : KernelClass::copy;
  }
  if (is_of_inductor(kernel) || is_of_xla(kernel)) return class_of_generated(kernel, op);
  const auto row = std::ranges::find_if(classes_by_word(), [&](const auto& each) {
    return std::ranges::any_of(each.second, [&](std::string_view word) { return mentions(kernel, {word}); });
  });
  const KernelClass by_name = row == classes_by_word().end() ? KernelClass::other : row->first;
  // Other libraries have fused norms and softmaxes of these names, and a compiler fuses none of them.
  if (is_eager_and_memory_bound(by_name) &&
      !mentions(kernel, {"at::native", "cudnn", "softmax_warp_", "indexing_backward_"}))
    return KernelClass::other;
  if (by_name != KernelClass::other && by_name != KernelClass::matmul) return by_name;
  const WorkKind work =
      launch.site && launch.site->work.flops > 0 ? launch.site->operands.kind : WorkKind::other;
  return work == WorkKind::convolution ? KernelClass::convolution
         : work == WorkKind::attention ? KernelClass::attention
         : work == WorkKind::product   ? KernelClass::matmul
                                       : by_name;
}

}  // namespace kernmark
