// The stand-in driver's answers about its device, which Triton and PyTorch need before they compile anything.
// It describes an H100.
#include <cuda.h>

#include <cstddef>
#include <cstdio>
#include <iterator>
#include <numeric>

namespace {

int context = 0;

template <class Value, class Answer>
CUresult give(Value* out, Answer answer) {
  *out = static_cast<Value>(answer);
  return CUDA_SUCCESS;
}

int device_attribute(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return 9;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 132;
    // CUB's scan and sort never end without it.
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return 0x7fffffff;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
      return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return 232448;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      return 1980000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      return 5120;
    default:
      return 0;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
CUresult cuDeviceGet(CUdevice* device, int) { return give(device, 0); }
CUresult cuDeviceGetName(char* name, int room, CUdevice) {
  std::snprintf(name, room, "NVIDIA H100 80GB HBM3");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice) {
  std::iota(std::begin(uuid->bytes), std::end(uuid->bytes), '\xf0');
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return give(value, device_attribute(attribute));
}
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned* flags, int* is_active) {
  *flags = 0;
  return give(is_active, 1);
}
CUresult cuCtxGetCurrent(CUcontext* current) { return give(current, reinterpret_cast<CUcontext>(&context)); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuCtxGetLimit(std::size_t* value, CUlimit) { return give(value, 1 << 20); }
CUresult cuCtxSetLimit(CUlimit, std::size_t) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) {
  return give(text, "an error of the stand-in driver");
}

CUresult cuModuleLoad(CUmodule* module, const char*) { return cuModuleLoadData(module, nullptr); }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return give(value, 32);
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache) { return CUDA_SUCCESS; }

// Device memory is host memory here, so every pointer is its own device pointer.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
    return give(static_cast<CUdeviceptr*>(value), pointer);
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
    return give(static_cast<unsigned*>(value), CU_MEMORYTYPE_DEVICE);
  return attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? give(static_cast<int*>(value), 0) : CUDA_SUCCESS;
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr pointer) {
  for (unsigned index = 0; index < count; ++index)
    cuPointerGetAttribute(values[index], attributes[index], pointer);
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
