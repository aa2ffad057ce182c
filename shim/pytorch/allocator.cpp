#include "shim/pytorch/allocator.hpp"

#include "shim/pytorch/threads.hpp"

namespace kernmark::pytorch {
namespace {

MemoryRequest request_for(const KernmarkBlock* block) {
  return {.device = static_cast<std::uint32_t>(block->device),
          .address = block->address,
          .size = block->size,
          .is_of_framework = true,
          .is_in_pool = block->is_in_pool != 0,
          .is_in_backward = settings.backward_pass() >= 0};
}

}  // namespace

constinit const KernmarkAllocatorListener kAllocatorListener{
    .allocated = [](const KernmarkBlock* block) { settings.shim->memory->allocated(request_for(block)); },
    .freed = [](const KernmarkBlock* block) { settings.shim->memory->freed(request_for(block)); },
    .reserved = [](const KernmarkBlock* segment) { settings.shim->memory->reserved(request_for(segment)); },
    .released = [](const KernmarkBlock* segment) { settings.shim->memory->released(request_for(segment)); },
    .failed =
        [](const KernmarkBlock* block, std::uint64_t free, std::uint64_t limit) {
          tell_out_of_memory();
          settings.shim->memory->failed(request_for(block), free, limit);
        },
};

}  // namespace kernmark::pytorch
