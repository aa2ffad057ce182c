// Lets an unchanged CUDA build of PyTorch run with no GPU. Preloaded, it stands in front of the CUDA runtime
// and cuBLAS: device memory is host memory, and each kernel goes to the stand-in driver, which runs nothing.
// So the compilers and the launches are real, and the results are not.
//
// The tests compile it against the headers of the PyTorch under test, since cudaDeviceProp differs between
// releases. The runtime's own declarations are left out, so that a function names only the arguments it uses.
#include <dlfcn.h>
#include <driver_types.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace {

template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

template <class Value, class Answer>
int give(Value* out, Answer answer) {
  *out = static_cast<Value>(answer);
  return 0;
}

int make_handle(std::uintptr_t* handle) {
  static std::atomic<std::uintptr_t> made{0x1000};
  return give(handle, made += 16);
}

struct Kernel {
  const char* name;
  void* handle = nullptr;
};

// By host stub. Libraries register their kernels before this file's own constructors run.
std::unordered_map<const void*, Kernel>& kernels() {
  static auto* const all = new std::unordered_map<const void*, Kernel>;
  return *all;
}

int launch(Kernel& kernel, void* stream) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!kernel.handle) driver("cuModuleGetFunction", &kernel.handle, &mutex, kernel.name);
  return driver("cuLaunchKernel", kernel.handle, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, nullptr, nullptr);
}

Kernel gemm{"gemm"};
thread_local void* blas_stream = nullptr;
thread_local void* configured_stream = nullptr;

struct Dim3 {
  unsigned x, y, z;
};

int describe_device(cudaDeviceProp* device) {
  *device = {.name = "NVIDIA H100", .sharedMemPerBlock = 49152};
  std::size_t unused = 0;
  driver("cuMemGetInfo_v2", &unused, &device->totalGlobalMem);
  device->major = 9;
  device->multiProcessorCount = 132;
  device->warpSize = 32;
  device->regsPerBlock = device->regsPerMultiprocessor = 65536;
  device->maxThreadsPerBlock = device->maxThreadsDim[0] = device->maxThreadsDim[1] = 1024;
  device->maxThreadsDim[2] = 64;
  device->maxThreadsPerMultiProcessor = 2048;
  device->maxBlocksPerMultiProcessor = 32;
  device->maxGridSize[0] = INT32_MAX;
  device->maxGridSize[1] = device->maxGridSize[2] = 65535;
  device->sharedMemPerBlockOptin = device->sharedMemPerMultiprocessor = 232448;
  device->l2CacheSize = 1 << 20;
  return 0;
}

std::atomic<std::uint64_t> captures_ended{0};

int describe_capture(void* stream, int* status, std::uint64_t* id, void** graph) {
  void* captured = nullptr;
  void* last_nodes = nullptr;
  std::size_t count = 0;
  if (id) *id = captures_ended + 1;
  return driver("cuStreamGetCaptureInfo_v2", stream, status, nullptr, graph ? graph : &captured, &last_nodes,
                &count);
}

// Zeroed, so that an index or a size that a kernel should have computed is harmless.
int allocate(void** memory, std::size_t size) {
  constexpr std::size_t kAlignment = 512;
  std::size_t room = size + kAlignment;
  *memory = std::calloc(1, room);
  std::align(kAlignment, size, *memory, room);
  return 0;
}

// The size of each pinned allocation. Never freed, since a framework may ask while the process ends.
struct Pinned {
  std::mutex mutex;
  std::map<const char*, std::size_t> sizes;
};
Pinned& pinned() {
  static auto* const all = new Pinned;
  return *all;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

#define SUCCEEDS(name) \
  int name() { return 0; }
#define MAKES_HANDLE(name) \
  int name(std::uintptr_t* handle) { return make_handle(handle); }
#define MULTIPLIES(name) \
  int name() { return launch(gemm, blas_stream); }

void __cudaRegisterFunction(void**, const void* stub, char*, const char* name) { kernels()[stub] = {name}; }
int __cudaPushCallConfiguration(Dim3, Dim3, std::size_t, void* stream) {
  return give(&configured_stream, stream);
}
int __cudaPopCallConfiguration(Dim3*, Dim3*, std::size_t*, void** stream) {
  return give(stream, configured_stream);
}
int __cudaGetKernel(const void** kernel, const void* stub) { return give(kernel, stub); }
int cudaLaunchKernel(const void* stub, Dim3, Dim3, void**, std::size_t, void* stream) {
  return launch(kernels().at(stub), stream);
}
int __cudaLaunchKernel(const void* stub, Dim3, Dim3, void**, std::size_t, void* stream) {
  return launch(kernels().at(stub), stream);
}
int cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub) {
  return launch(kernels().at(stub), config->stream);
}
int cudaFuncGetAttributes(cudaFuncAttributes* attributes) {
  *attributes = {.maxThreadsPerBlock = 1024, .numRegs = 32, .ptxVersion = 90, .binaryVersion = 90};
  return 0;
}
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) { return give(blocks, 1); }
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { return give(blocks, 1); }
SUCCEEDS(cudaFuncSetAttribute)

int cudaGetDeviceCount(int* count) { return driver("cuInit", 0U) + give(count, 1); }
int cudaGetDevice(int* device) { return give(device, 0); }
int cudaGetDeviceProperties(cudaDeviceProp* device) { return describe_device(device); }
int cudaGetDeviceProperties_v2(cudaDeviceProp* device) { return describe_device(device); }
int cudaDeviceGetAttribute(int* value, int attribute) {
  return driver("cuDeviceGetAttribute", value, attribute, 0);
}
int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return give(least, 0) + give(greatest, -1);
}
int cudaRuntimeGetVersion(int* version) { return give(version, 13000); }
int cudaDriverGetVersion(int* version) { return driver("cuDriverGetVersion", version); }
int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version, std::uint64_t flags,
                                     int* status) {
  // PyTorch insists on finding many functions that do not matter here.
  if (driver("cuGetProcAddress", name, function, version, flags) != 0)
    *function = reinterpret_cast<void*>(+[] { return cudaErrorNotSupported; });
  return status ? give(status, 0) : 0;
}
SUCCEEDS(cudaSetDevice)
int cudaDeviceSynchronize() { return driver("cuCtxSynchronize"); }
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaPeekAtLastError)

int cudaMalloc(void** memory, std::size_t size) { return driver("cuMemAlloc_v2", memory, size); }
int cudaFree(void* memory) { return memory ? driver("cuMemFree_v2", memory) : 0; }
int cudaHostAlloc(void** memory, std::size_t size) {
  allocate(memory, size);
  const std::lock_guard lock(pinned().mutex);
  return give(&pinned().sizes[static_cast<const char*>(*memory)], size);
}
int cudaHostGetDevicePointer(void** device, void* host) { return give(device, host); }
int cudaMemGetInfo(std::size_t* unused, std::size_t* total) {
  return driver("cuMemGetInfo_v2", unused, total);
}
int cudaMemcpyAsync(void* to, const void* from, std::size_t size) {
  return std::memmove(to, from, size) == to ? 0 : 1;
}
int cudaPointerGetAttributes(cudaPointerAttributes* attributes, const char* address) {
  const std::lock_guard lock(pinned().mutex);
  const auto next = pinned().sizes.upper_bound(address);
  const bool is_pinned =
      next != pinned().sizes.begin() && address < std::prev(next)->first + std::prev(next)->second;
  return give(attributes,
              cudaPointerAttributes{.type = is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice});
}
SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaFreeHost)

MAKES_HANDLE(cudaStreamCreateWithPriority)
MAKES_HANDLE(cudaStreamCreateWithFlags)
MAKES_HANDLE(cudaEventCreateWithFlags)
int cudaEventElapsedTime(float* milliseconds) { return give(milliseconds, 20); }
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventRecordWithFlags)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventSynchronize)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)

int cudaStreamBeginCapture(void* stream, int mode) { return driver("cuStreamBeginCapture_v2", stream, mode); }
int cudaStreamEndCapture(void* stream, void** graph) {
  ++captures_ended;
  return driver("cuStreamEndCapture", stream, graph);
}
int cudaStreamIsCapturing(void* stream, int* status) {
  return describe_capture(stream, status, nullptr, nullptr);
}
int cudaStreamGetCaptureInfo(void* stream, int* status, std::uint64_t* id, void** graph) {
  return describe_capture(stream, status, id, graph);
}
int cudaStreamGetCaptureInfo_v2(void* stream, int* status, std::uint64_t* id, void** graph) {
  return describe_capture(stream, status, id, graph);
}
int cudaGraphGetNodes(void* graph, void** nodes, std::size_t* count) {
  return driver("cuGraphGetNodes", graph, nodes, count);
}
int cudaGraphInstantiateWithFlags(void** executable, void* graph, std::uint64_t flags) {
  return driver("cuGraphInstantiateWithFlags", executable, graph, flags);
}
int cudaGraphLaunch(void* executable, void* stream) { return driver("cuGraphLaunch", executable, stream); }
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaGraphExecDestroy)

// The serving engines' libraries link these of the driver's.
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuMemGetAllocationGranularity)
SUCCEEDS(cuTensorMapEncodeTiled)

MAKES_HANDLE(cublasCreate_v2)
int cublasSetStream_v2(void*, void* stream) { return give(&blas_stream, stream); }
int cublasGetMathMode(void*, int* mode) { return give(mode, 0); }
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetWorkspace_v2)
MULTIPLIES(cublasSgemm_v2)
MULTIPLIES(cublasSgemmStridedBatched)
MULTIPLIES(cublasGemmEx)
MULTIPLIES(cublasGemmStridedBatchedEx)

MAKES_HANDLE(cublasLtCreate)
int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*, int* found) {
  return give(found, 1);
}
MULTIPLIES(cublasLtMatmul)
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
