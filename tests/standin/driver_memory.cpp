// The stand-in driver's memory, which is the host's. STANDIN_MEMORY_MIB sets the device's size, and
// STANDIN_TAKEN_MIB what other processes hold.
#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "driver.hpp"

namespace {

std::size_t mebibytes_in(const char* variable, std::size_t otherwise) {
  const char* value = std::getenv(variable);
  return (value ? std::strtoull(value, nullptr, 10) : otherwise) << 20U;
}

// Never freed, since a framework may free its memory while the process ends.
struct Device {
  std::mutex mutex;
  std::map<CUdeviceptr, std::size_t> sizes;
  const std::size_t total = mebibytes_in("STANDIN_MEMORY_MIB", 80 << 10);
  std::size_t free = total - mebibytes_in("STANDIN_TAKEN_MIB", 0);
};
Device& device() {
  static auto* const one = new Device;
  return *one;
}

// Zeroed, so that an index or a size that a kernel should have computed is harmless.
CUdeviceptr zeroed_pages(std::size_t size) {
  return reinterpret_cast<CUdeviceptr>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

CUresult take(CUdeviceptr* address, std::size_t size, bool needs_pages = true) {
  static CUdeviceptr handles = 0;
  const std::lock_guard lock(device().mutex);
  if (size > device().free) return CUDA_ERROR_OUT_OF_MEMORY;
  device().free -= size;
  device().sizes[*address = needs_pages ? zeroed_pages(size) : ++handles] = size;
  return CUDA_SUCCESS;
}

// The pages stay, since nothing waits for the copies that may still use them.
CUresult give_back(CUdeviceptr address) {
  const std::lock_guard lock(device().mutex);
  device().free += device().sizes[address];
  device().sizes.erase(address);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::lock_guard lock(device().mutex);
  *free = device().free;
  *total = device().total;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) { return take(address, size); }
CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                         unsigned) {
  *pitch = (width + 511) / 512 * 512;
  return take(address, *pitch * height);
}
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream) { return take(address, size); }
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) { return give_back(address); }
CUresult cuMemFree(CUdeviceptr address) {
  return static_cast<CUresult>(standin::observed("cuMemFree_v2", [&] {
    usleep(3000);
    return static_cast<standin::Result>(give_back(address));
  }));
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t size, std::size_t, CUdeviceptr,
                             unsigned long long) {
  *address = zeroed_pages(size);
  return CUDA_SUCCESS;
}
CUresult cuMemAddressFree(CUdeviceptr, std::size_t) { return CUDA_SUCCESS; }
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size, const CUmemAllocationProp*,
                     unsigned long long) {
  return take(handle, size, false);
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return give_back(handle); }
CUresult cuMemMap(CUdeviceptr, std::size_t, std::size_t, CUmemGenericAllocationHandle, unsigned long long) {
  return CUDA_SUCCESS;
}
CUresult cuMemUnmap(CUdeviceptr, std::size_t) { return CUDA_SUCCESS; }
CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) {
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
