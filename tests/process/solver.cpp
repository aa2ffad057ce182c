// solver CASE...: an optimised program that knows nothing of kernmark, for the tests of call stacks. They
// find a line by the comment at its end.
#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

// Without this after it, a function's last call becomes a jump, and the function is gone from the stack.
#define STAY asm volatile("")
#define KEPT [[gnu::noinline]]
#define INLINED [[gnu::always_inline]] inline

extern "C" int cufftExecC2C(CUstream stream);  // NOLINT(readability-identifier-naming)

namespace {

CUstream stream = nullptr;

KEPT CUfunction kernel(const char* name) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, reinterpret_cast<CUmodule>(&stream), name);
  return function;
}

#define LAUNCH(name) cuLaunchKernel(kernel(name), 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr)

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): these are named as NVIDIA's are.
namespace thrust::THRUST_300001_SM_900_NS {
KEPT void radix_pass() {
  LAUNCH("radix");
  STAY;
}
template <class Key>
KEPT void sort() {
  nvtxRangePushA("cub::DeviceRadixSort");
  LAUNCH("histogram");
  radix_pass();
  nvtxRangePop();
}
}  // namespace thrust::THRUST_300001_SM_900_NS

KEPT void __device_stub__Z6jacobiv() {
  LAUNCH("_Z6jacobiv");
  STAY;
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

KEPT void jacobi() {
  __device_stub__Z6jacobiv();
  STAY;
}

namespace multigrid {

template <class Real>
struct Level {
  KEPT static void smooth() {
    jacobi();  // in smooth
    STAY;
  }
};

INLINED void coarsen() {
  LAUNCH("restrict");  // in coarsen
  STAY;
}

KEPT void v_cycle(int levels) {
  Level<float>::smooth();
  if (levels == 1) return;
  coarsen();  // in v_cycle
  v_cycle(levels - 1);
  STAY;
}

}  // namespace multigrid

namespace {

KEPT void solve() {
  multigrid::v_cycle(3);
  jacobi();
  cuMemsetD8Async(0, 0, 1, stream);
  cufftExecC2C(stream);  // the transform
  thrust::THRUST_300001_SM_900_NS::sort<int>();
  STAY;
}

KEPT void leaf() {
  LAUNCH("leaf");
  STAY;
}

KEPT void graph() {
  CUgraph captured = nullptr;
  CUgraphExec executable = nullptr;
  stream = reinterpret_cast<CUstream>(&executable);
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  solve();
  cuStreamEndCapture(stream, &captured);
  stream = nullptr;
  cuGraphInstantiateWithFlags(&executable, captured, 0);
  for (int replay = 0; replay < 2; ++replay) cuGraphLaunch(executable, stream);
  STAY;
}

KEPT void descend(int depth);
KEPT void go_on(int depth) {
  descend(depth);
  STAY;
}
KEPT void descend(int depth) {
  depth == 0 ? leaf() : go_on(depth - 1);
  STAY;
}

KEPT void deep() {
  descend(10'000);
  STAY;
}

KEPT void aligned() {
  alignas(256) std::array<char, 256> fixed{};
  void* variable = alloca(static_cast<std::size_t>(getpid() % 100 + 1));
  asm volatile("" : : "r"(fixed.data()), "r"(variable) : "memory");
  leaf();
  STAY;
}

KEPT void give_up() {
  const struct CleanUp {
    KEPT ~CleanUp() {
      leaf();
      STAY;
    }
  } clean_up;
  leaf();
  throw std::runtime_error("caught");
}

KEPT void throws() {
  try {
    give_up();
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
}

KEPT void thread() {
  std::thread([] {
    leaf();
    STAY;
  }).join();
}

// It has no unwind tables, and leaves rubbish in the frame pointer.
KEPT void generated() {
  // push rbp; mov ebp, 8; call rdi; pop rbp; ret
  constexpr std::array<unsigned char, 10> kCode{0x55, 0xBD, 8, 0, 0, 0, 0xFF, 0xD7, 0x5D, 0xC3};
  void* page = mmap(nullptr, kCode.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, kCode.data(), kCode.size());
  mprotect(page, kCode.size(), PROT_READ | PROT_EXEC);
  reinterpret_cast<void (*)(void (*)())>(page)(leaf);
  STAY;
}

KEPT void coroutine() {
  std::vector<char> stack(1U << 20U);
  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  inner.uc_link = &outer;
  makecontext(&inner, leaf, 0);
  swapcontext(&outer, &inner);
}

// The two have their calls at the same offsets, in frames of different sizes.
KEPT void reloads() {
  for (const char* name : {"libphysics_fluid.so", "libphysics_solid.so"}) {
    void* library = dlopen(name, RTLD_NOW);
    reinterpret_cast<void (*)(void (*)())>(dlsym(library, "advance"))(leaf);
    dlclose(library);
  }
}

KEPT void forks() {
  leaf();
  if (const pid_t child = fork(); child != 0) return static_cast<void>(waitpid(child, nullptr, 0));
  aligned();
  _exit(0);
}

KEPT void refused() {
  LAUNCH("fail");
  STAY;
}

KEPT CUdeviceptr make_grid(std::size_t size) {
  CUdeviceptr grid = 0;
  if (cuMemAlloc(&grid, size) != CUDA_SUCCESS) std::abort();  // in make_grid
  STAY;
  return grid;
}

// The handle goes before the memory does.
KEPT CUdeviceptr map_pages(std::size_t size) {
  const CUmemAllocationProp properties{.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUdeviceptr pages = 0;
  cuMemAddressReserve(&pages, 2 * size, 0, 0, 0);
  for (const CUdeviceptr page : {pages, pages + size}) {
    CUmemGenericAllocationHandle handle = 0;
    cuMemCreate(&handle, size, &properties, 0);
    cuMemMap(page, size, 0, handle, 0);
    cuMemRelease(handle);
  }
  return pages;
}

KEPT void allocates() {
  const CUdeviceptr grid = make_grid(5000);
  for (const std::size_t size : {1000, 3000, 2000}) {
    const CUdeviceptr pages = map_pages(size);
    CUdeviceptr scratch = 0;
    CUdeviceptr rows = 0;
    std::size_t pitch = 0;
    cuMemAllocAsync(&scratch, size, stream);
    cuMemAllocPitch(&rows, &pitch, 100, 2, 4);
    LAUNCH("work");
    cuMemFree(rows);
    cuMemFreeAsync(scratch, stream);
    cuMemUnmap(pages, 2 * size);
  }
  cuMemFree(grid);
  STAY;
}

KEPT void allocates_in_threads() {
  std::array<std::thread, 4> threads;
  for (std::thread& each : threads) {
    each = std::thread([] {
      make_grid(1'000'000);
      for (int round = 0; round < 2000; ++round) cuMemFreeAsync(make_grid(10), stream);
    });
  }
  for (std::thread& each : threads) each.join();
}

KEPT void runs_out() {
  for (;;) make_grid(std::size_t{30} << 30U);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> cases{{"solve", solve},
                                                {"graph", graph},
                                                {"deep", deep},
                                                {"aligned", aligned},
                                                {"throws", throws},
                                                {"thread", thread},
                                                {"generated", generated},
                                                {"coroutine", coroutine},
                                                {"forks", forks},
                                                {"reloads", reloads},
                                                {"refused", refused},
                                                {"allocates", allocates},
                                                {"allocates_in_threads", allocates_in_threads},
                                                {"runs_out", runs_out}};
  cuInit(0);
  for (int index = 1; index < count; ++index) cases.at(words[index])();
  cuCtxSynchronize();
}
