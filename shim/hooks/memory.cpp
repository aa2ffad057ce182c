#include "shim/hooks/memory.hpp"

#include "shim/context/allocations.hpp"
#include "shim/hooks/driver_function.hpp"

namespace kernmark {
namespace {

constinit DriverFunction<CUdevice*> get_current_device{"cuCtxGetDevice"};
constinit DriverFunction<size_t*, size_t*> get_memory_info{"cuMemGetInfo_v2"};

}  // namespace

void after_driver_allocation(CUresult result, std::uintptr_t address, std::size_t size,
                             std::optional<CUdevice> device) noexcept {
  const bool is_made = result == CUDA_SUCCESS && size > 0;
  Ledger* ledger = is_made || result == CUDA_ERROR_OUT_OF_MEMORY ? ledger_for_allocation() : nullptr;
  if (!ledger) return;
  guarded([&] {
    CUdevice current = -1;
    if (!get_current_device(&current) && !device) return;
    const MemoryRequest request{static_cast<std::uint32_t>(device.value_or(current)), address, size};
    if (is_made && !note_allocation(request)) return;
    size_t free = 0;
    size_t total = 0;
    // Asking the driver might break the capture of a graph.
    if (device.value_or(current) != current || captures_in_progress > 0 || !get_memory_info(&free, &total))
      return;
    if (!is_made) return note_failed_allocation(request, free, total);
    ledger->with_heap(request.device, [&](Heap& heap) { heap.note_capacity(free, total); });
  });
}

void before_driver_free(std::uintptr_t address) noexcept {
  on_all_heaps([&](Heap& heap) { heap.free(address, false, false); });
}

void before_driver_unmap(std::uintptr_t address, std::size_t size) noexcept {
  on_all_heaps([&](Heap& heap) { heap.unmap(address, size); });
}

void after_driver_map(std::uintptr_t handle, std::uintptr_t address) noexcept {
  on_all_heaps([&](Heap& heap) { heap.move(handle, address); });
}

}  // namespace kernmark
