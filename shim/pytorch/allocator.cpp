#include "shim/pytorch/allocator.hpp"

#include "core/base/own_timer.hpp"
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

void tell_timed(void (*tell)(const MemoryRequest&), const KernmarkBlock* block) {
  static constinit thread_local OwnTimer timer{};
  timer.start();
  tell(request_for(block));
  if (const std::int64_t ns = timer.stop(); ns > 0) settings.shim->add_own_time(ns);
}

}  // namespace

constinit const KernmarkAllocatorListener kAllocatorListener{
    .allocated = [](const KernmarkBlock* block) { tell_timed(settings.shim->memory->allocated, block); },
    .freed = [](const KernmarkBlock* block) { tell_timed(settings.shim->memory->freed, block); },
    .reserved = [](const KernmarkBlock* segment) { settings.shim->memory->reserved(request_for(segment)); },
    .released = [](const KernmarkBlock* segment) { settings.shim->memory->released(request_for(segment)); },
    .failed =
        [](const KernmarkBlock* block, std::uint64_t free, std::uint64_t limit) {
          tell_out_of_memory();
          settings.shim->memory->failed(request_for(block), free, limit);
        },
};

}  // namespace kernmark::pytorch
