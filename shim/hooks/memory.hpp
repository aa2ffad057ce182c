// What the hooks on the driver's allocators do.
#pragma once

#include "shim/hooks/driver.hpp"

namespace kernmark {

// `device` is that of the current context, unless it is given.
void after_driver_allocation(CUresult result, std::uintptr_t address, std::size_t size,
                             std::optional<CUdevice> device = std::nullopt) noexcept;
// Another thread may be given the address before the call returns, so these come first.
void before_driver_free(std::uintptr_t address) noexcept;
void before_driver_unmap(std::uintptr_t address, std::size_t size) noexcept;
void after_driver_map(std::uintptr_t handle, std::uintptr_t address) noexcept;

// No address has this bit.
inline std::uintptr_t key_of_handle(CUmemGenericAllocationHandle handle) {
  return handle | std::uintptr_t{1} << 63U;
}

template <class... Rest>
CUresult allocate_memory(Real<CUdeviceptr*, size_t, Rest...> real, CUdeviceptr* address, size_t size,
                         Rest... rest) {
  const CUresult result = real(address, size, rest...);
  after_driver_allocation(result, result == CUDA_SUCCESS ? *address : 0, size);
  return result;
}

template <Streams>
inline constexpr auto allocate_in_stream = allocate_memory<CUstream>;
template <Streams>
inline constexpr auto allocate_from_pool = allocate_memory<CUmemoryPool, CUstream>;

inline CUresult allocate_rows(Real<CUdeviceptr*, size_t*, size_t, size_t, unsigned> real,
                              CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                              unsigned element_size) {
  const CUresult result = real(address, pitch, width, height, element_size);
  const bool is_made = result == CUDA_SUCCESS;
  after_driver_allocation(result, is_made ? *address : 0, (is_made ? *pitch : width) * height);
  return result;
}

template <class... Stream>
CUresult free_memory(Real<CUdeviceptr, Stream...> real, CUdeviceptr address, Stream... stream) {
  before_driver_free(address);
  return real(address, stream...);
}

template <Streams>
inline constexpr auto free_in_stream = free_memory<CUstream>;

// Virtual memory counts from its creation until it is unmapped, or released without having been mapped.
inline CUresult create_memory(
    Real<CUmemGenericAllocationHandle*, size_t, const CUmemAllocationProp*, unsigned long long> real,
    CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
    unsigned long long flags) {
  const CUresult result = real(handle, size, properties, flags);
  if (properties && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
    after_driver_allocation(result, result == CUDA_SUCCESS ? key_of_handle(*handle) : 0, size,
                            properties->location.id);
  return result;
}

inline CUresult release_memory(Real<CUmemGenericAllocationHandle> real, CUmemGenericAllocationHandle handle) {
  before_driver_free(key_of_handle(handle));
  return real(handle);
}

inline CUresult map_memory(
    Real<CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long> real,
    CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
    unsigned long long flags) {
  const CUresult result = real(address, size, offset, handle, flags);
  if (result == CUDA_SUCCESS) after_driver_map(key_of_handle(handle), address);
  return result;
}

inline CUresult unmap_memory(Real<CUdeviceptr, size_t> real, CUdeviceptr address, size_t size) {
  before_driver_unmap(address, size);
  return real(address, size);
}

}  // namespace kernmark
