#include "analysis/account/communication_kernels.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace kernmark {
namespace {

// Patterns for the function's name with its namespaces, each with the source that defines such kernels.
constexpr const char* kCommunicationKernels[] = {
    "nccl*",                        // NVIDIA/nccl: src/device
    "nvshmem*",                     // NVIDIA/nvshmem: src/host
    "*_on_stream_kernel*",          // NVIDIA/nvshmem: nvshmemi_h_to_d_coll_defs.cuh
    "*cross_device_reduce_*",       // vllm-project/vllm: custom_all_reduce.cuh; SGLang has the same
    "deep_ep::int??node*::*",       // deepseek-ai/DeepEP: csrc/kernels
    "*allreduce_fusion_kernel_*",   // flashinfer-ai/flashinfer: trtllm_allreduce_fusion.cuh
    "*ShotAllReduceKernel",         // flashinfer-ai/flashinfer: trtllm_allreduce.cuh
    "*twoshot_allreduce_kernel",    // flashinfer-ai/flashinfer: trtllm_mnnvl_allreduce.cuh
    "*shotAllreduce*Kernel",        // flashinfer-ai/flashinfer: trtllm_mnnvl_allreduce.cuh
    "*MultiGpuBarrier*KernelImpl",  // openxla/xla: stream_executor/gpu
    "*AllReduceKernelImpl",         // openxla/xla: stream_executor/gpu
    "*RaggedAllToAll*KernelImpl",   // openxla/xla: stream_executor/gpu
    "*multimem_*_kernel",           // pytorch/pytorch: CUDASymmetricMemoryOps.cu
    "*_shot_all_reduce_kernel*",    // pytorch/pytorch: CUDASymmetricMemoryOps.cu
};

}  // namespace

bool is_collective(const OperationName& name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string function(name.readable->view.substr(name.readable->view.starts_with("void ") ? 5 : 0));
  for (const std::string_view spelling : {kAnonymous, std::string_view("<unnamed>::")}) {
    if (const std::size_t found = function.find(spelling); found != std::string::npos)
      function.erase(found, spelling.size());
  }
  function.erase(std::min(function.find_first_of("<("), function.size()));
  // Inductor names a fused kernel after its ops, which may be collectives.
  return !function.starts_with("triton_") &&
         std::ranges::any_of(kCommunicationKernels,
                             [&](const char* pattern) { return fnmatch(pattern, function.c_str(), 0) == 0; });
}

}  // namespace kernmark
