#include "driver.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "journal.hpp"

namespace standin {
namespace {

std::mutex mutex;
std::array<Kernel, 1 << 17> kernels;
std::size_t first_free = 0;
std::size_t used = 0;

[[gnu::constructor]] void prepare_for_fork() {
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
}

Result make_owner(void** owner) {
  static std::uintptr_t made = 0;
  const std::lock_guard lock(mutex);
  *owner = reinterpret_cast<void*>(++made);  // NOLINT(performance-no-int-to-ptr): never dereferenced
  return kSuccess;
}

Result make_kernel(Kernel** handle, const void* owner, const char* name, bool is_library_kernel) {
  const std::lock_guard lock(mutex);
  while (kernels.at(first_free).owner) ++first_free;
  used = std::max(used, first_free + 1);
  *handle = &(kernels[first_free] = {owner, is_library_kernel});
  std::string_view(name).copy((*handle)->name.data(), (*handle)->name.size() - 1);
  return kSuccess;
}

// Null frees the kernels of every owner.
Result free_kernels(const void* owner) {
  const std::lock_guard lock(mutex);
  for (std::size_t index = 0; index < used; ++index) {
    if (!owner || kernels[index].owner == owner) kernels[index].owner = nullptr;
  }
  first_free = 0;
  return kSuccess;
}

[[maybe_unused]] Result name_of(const char** name, const Kernel* kernel, bool as_library_kernel) {
  record("query");
  if (!kernel || kernel->is_library_kernel != as_library_kernel) return kInvalidHandle;
  *name = kernel->name.data();
  return kSuccess;
}

// The signature that a future CUDA might give cuLaunchKernelEx.
Result launch_in_the_future(const Kernel* kernel) { return launch("future", kernel, nullptr); }

// A variant is an export named like the base name, with a suffix from this table or with "_ptsz".
Result look_up(const std::string& name, void** function, int version, std::uint64_t flags) {
  struct Variant {
    std::string_view name;
    int since;
    const char* suffix;
  };
  constexpr std::array kVariants{Variant{"cuGetProcAddress", 12000, "_v2"},
                                 Variant{"cuCtxDestroy", 4000, "_v2"},
                                 Variant{"cuDevicePrimaryCtxReset", 11000, "_v2"},
                                 Variant{"cuStreamBeginCapture", 10010, "_v2"},
                                 Variant{"cuGraphAddKernelNode", 12000, "_v2"},
                                 Variant{"cuGraphAddNode", 12030, "_v2"},
                                 Variant{"cuGraphAddNode", 13040, "_v3"},
                                 Variant{"cuMemcpyBatchAsync", 13000, "_v2"},
                                 Variant{"cuGraphExecUpdate", 12000, "_v2"},
                                 Variant{"cuGraphKernelNodeSetParams", 12000, "_v2"},
                                 Variant{"cuGraphExecKernelNodeSetParams", 12000, "_v2"}};
  std::string symbol = name;
  for (const Variant& variant : kVariants) {
    if (variant.name == name && version >= variant.since) symbol = name + variant.suffix;
  }
  Dl_info self{};
  dladdr(&mutex, &self);
  void* library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  // dlvsym, because a real driver knows its own addresses and never passes through the shim's dlsym.
  *function = (flags & 2U) != 0 ? dlvsym(library, (symbol + "_ptsz").c_str(), "STANDIN") : nullptr;
  if (!*function) *function = dlvsym(library, symbol.c_str(), "STANDIN");
  dlerror();
  if (name == "cuLaunchKernelEx" && version >= 99000)
    *function = reinterpret_cast<void*>(launch_in_the_future);
  return *function ? kSuccess : kNotFound;
}

Result launch_unobserved(const char* entry, const Kernel* kernel, void* stream) {
  if (!kernel) return kInvalidHandle;
  const std::string_view name = kernel->name.data();
  if (name.starts_with("fail")) {
    record("refused", entry, name.data());
    return kLaunchFailed;
  }
  if (capture(stream, kernel)) return kSuccess;
  record("launch", entry, name.data());
  if (name == "cancel_thread") pthread_exit(nullptr);
  observer().work(kernel, 0);
  return kSuccess;
}

constexpr Observer kNobody{[](const char*, const Result*, const void*) {},
                           [](const Kernel*, std::uint64_t) {}, [](std::uint64_t, std::uint64_t) {}, [] {}};
std::atomic<const Observer*> the_observer{&kNobody};

}  // namespace

const Observer& observer() { return *the_observer.load(std::memory_order_acquire); }

Result launch(const char* entry, const Kernel* kernel, void* stream) {
  return observed(
      "cuLaunchKernel", [&] { return launch_unobserved(entry, kernel, stream); }, kernel);
}

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

bool standinObserve(const Observer* observer) {
  if (the_observer != &kNobody && the_observer != observer) return false;
  the_observer = observer;
  return true;
}

// nsys's injection library needs the real driver.
Result cuInit(unsigned) {
  const char* tool = std::getenv("CUDA_INJECTION64_PATH");
  if (tool && std::strstr(tool, "kernmark_recorder"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  return kSuccess;
}
Result cuDriverGetVersion(int* version) {
  *version = 13000;
  return kSuccess;
}
Result cuDevicePrimaryCtxRetain(void** context, int) { return make_owner(context); }
Result cuCtxSetCurrent(void*) { return kSuccess; }
Result cuProfilerStart() { return kSuccess; }
Result cuProfilerStop() { return kSuccess; }

Result cuCtxSynchronize() {
  return observed("cuCtxSynchronize", [] {
    observer().synchronise();
    return kSuccess;
  });
}
Result cuCtxDestroy_v2(void*) { return free_kernels(nullptr); }
Result cuDevicePrimaryCtxReset_v2(int) { return free_kernels(nullptr); }

Result cuModuleLoadData(void** module, const void*) { return make_owner(module); }
Result cuModuleUnload(void* module) {
  return observed("cuModuleUnload", [&] { return free_kernels(module); });
}
Result cuModuleGetFunction(Kernel** out, void* module, const char* name) {
  return make_kernel(out, module, name, false);
}
Result cuLibraryLoadData(void** library, const void*) { return make_owner(library); }
Result cuLibraryUnload(void* library) { return free_kernels(library); }
Result cuLibraryGetKernel(Kernel** out, void* library, const char* name) {
  return make_kernel(out, library, name, true);
}
Result cuKernelGetFunction(Kernel** out, Kernel* kernel) {
  return make_kernel(out, kernel->owner, kernel->name.data(), false);
}
// Stands for the ways to a handle that the shim does not watch, such as cuModuleEnumerateFunctions.
Result standinMakeFunction(Kernel** out, void* module, const char* name) {
  return make_kernel(out, module, name, false);
}

#ifndef STANDIN_OLD_DRIVER
Result cuFuncGetName(const char** name, const Kernel* function) { return name_of(name, function, false); }
Result cuKernelGetName(const char** name, const Kernel* kernel) { return name_of(name, kernel, true); }
#endif

using U = unsigned;
#define STANDIN_LAUNCHES(suffix)                                                                         \
  Result cuLaunchKernel##suffix(Kernel* kernel, U x, U y, U z, U bx, U by, U bz, U shared, void* stream, \
                                void**, void**) {                                                        \
    return x * y * z * bx * by * bz == 0 || shared > 1U << 18U ? kInvalidValue                           \
                                                               : launch(__func__, kernel, stream);       \
  }                                                                                                      \
  Result cuLaunchCooperativeKernel##suffix(Kernel* kernel, U, U, U, U, U, U, U, void* stream, void**) {  \
    return launch(__func__, kernel, stream);                                                             \
  }
STANDIN_LAUNCHES()
STANDIN_LAUNCHES(_ptsz)

#ifndef STANDIN_OLD_DRIVER
Result cuLaunchKernelEx(const LaunchConfig* config, Kernel* kernel, void**, void**) {
  return launch(__func__, kernel, config->stream);
}
Result cuLaunchKernelEx_ptsz(const LaunchConfig* config, Kernel* kernel, void**, void**) {
  return launch(__func__, kernel, config->stream);
}
#endif

Result cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  return look_up(name, function, version, flags);
}
Result cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int* status) {
  const Result result = look_up(name, function, version, flags);
  if (status) *status = result == kSuccess ? 0 : 1;
  return result;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace standin
