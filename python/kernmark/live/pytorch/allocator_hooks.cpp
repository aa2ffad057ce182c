// Tells kernmark's tracker what PyTorch's caching allocator does. Like the op hooks, it is compiled for each
// release. It is a library of its own, since it also needs CUDA's headers.
#include "allocator_hooks.h"

#include <c10/cuda/CUDACachingAllocator.h>

namespace {

using c10::cuda::CUDACachingAllocator::CUDAAllocator;

KernmarkAllocatorListener listener;
// The observer gets only the size of the segment that the block would have needed.
thread_local uint64_t failed_size = 0;

// The entry's class has moved between releases.
constexpr auto kTracker = [](const auto& entry) {
  using Entry = std::remove_cvref_t<decltype(entry)>;
  const bool is_in_pool = entry.mempool_.first != 0 || entry.mempool_.second != 0;
  const KernmarkBlock block{entry.device_, entry.addr_, entry.size_, is_in_pool ? 1 : 0};
  switch (entry.action_) {
    case Entry::ALLOC:
      return listener.allocated(&block);
    // PyTorch's own statistics also count a block until the streams that use it have finished.
    case Entry::FREE_COMPLETED:
      return listener.freed(&block);
    case Entry::SEGMENT_ALLOC:
    case Entry::SEGMENT_MAP:
      return listener.reserved(&block);
    case Entry::SEGMENT_FREE:
    case Entry::SEGMENT_UNMAP:
      return listener.released(&block);
    case Entry::OOM:
      failed_size = entry.size_;
      break;
    default:
      break;
  }
};

void observe_failure(int64_t device, size_t segment_size, size_t limit, size_t free) {
  const KernmarkBlock block{static_cast<int>(device), 0, failed_size != 0 ? failed_size : segment_size, 0};
  failed_size = 0;
  listener.failed(&block, free, limit);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void kernmark_install_allocator_hooks(
    const void* variable, const KernmarkAllocatorListener* given) {
  listener = *given;
  CUDAAllocator* allocator = *static_cast<const std::atomic<CUDAAllocator*>*>(variable);
  // The others, such as cudaMallocAsync, ask the driver for each tensor.
  if (allocator->name() != "native") return;
  allocator->attachAllocatorTraceTracker(kTracker);
  allocator->attachOutOfMemoryObserver(observe_failure);
}
