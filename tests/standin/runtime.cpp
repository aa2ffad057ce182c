#include "runtime.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "journal.hpp"

namespace {

constexpr int kInvalidDeviceFunction = 98;
thread_local int last_error = 0;

// Like the real runtime, this resolves cuGetProcAddress through itself, and asks it for everything else.
template <class... Arguments>
int driver(const char* name, bool per_thread, Arguments... arguments) {
  using GetProcAddress = int (*)(const char*, void**, int, std::uint64_t, int*);
  static const auto get_proc_address = [] {
    void* found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    reinterpret_cast<GetProcAddress>(found)("cuGetProcAddress", &found, 12000, 0, nullptr);
    return reinterpret_cast<GetProcAddress>(found);
  }();
  static std::map<std::pair<std::string_view, bool>, void*> known;
  void*& function = known[{name, per_thread}];
  if (!function) get_proc_address(name, &function, STANDIN_RELEASE * 1000, per_thread ? 2 : 0, nullptr);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

int noting_error(int result) { return result == 0 ? 0 : last_error = result; }

// The journal gets the extent of the call, as nsys would record it.
template <class Call>
int api_call(const char* entry, Call call) {
  standin::record("enter", entry);
  const int result = call(std::string_view(entry).ends_with("_ptsz"));
  standin::record("leave", entry);
  return noting_error(result);
}

int launch_handle(const char* entry, const void* kernel, void* stream) {
  return api_call(entry, [&](bool per_thread) {
    return driver("cuLaunchKernel", per_thread, kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, nullptr, nullptr);
  });
}

int launch_stub(const char* entry, const void* address, void* stream) {
  const auto* stub = static_cast<const Stub*>(address);
  return stub->release == STANDIN_RELEASE ? launch_handle(entry, stub->kernel, stream)
                                          : noting_error(kInvalidDeviceFunction);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

Stub* standinRegisterKernel(const char* name) {
  static std::map<std::string, Stub, std::less<>> stubs;
  if (const auto known = stubs.find(name); known != stubs.end()) return &known->second;
  auto& [stored_name, stub] = *stubs.emplace(name, Stub{}).first;
  void* library = nullptr;
  driver("cuLibraryLoadData", false, &library, "");
  stub = {stored_name.c_str(), STANDIN_RELEASE, nullptr};
  driver("cuLibraryGetKernel", false, &stub.kernel, library, name);
  return &stub;
}

int cudaPeekAtLastError() { return last_error; }
int cudaGetLastError() { return std::exchange(last_error, 0); }

#if STANDIN_RELEASE >= 13
int cudaFuncGetName(const char** name, const Stub* stub) {
  if (std::string_view(stub->name).starts_with("secretive")) return noting_error(kInvalidDeviceFunction);
  *name = stub->name;
  return 0;
}
#else
int cudaGetFuncBySymbol(void** function, const Stub* stub) {
  return driver("cuKernelGetFunction", false, function, stub->kernel);
}
#endif

#define STANDIN_LAUNCHES(suffix)                                                                             \
  int cudaLaunchKernel##suffix(const void* stub, Dim3, Dim3, void**, std::size_t, void* stream) {            \
    return launch_stub(__func__, stub, stream);                                                              \
  }                                                                                                          \
  int cudaLaunchCooperativeKernel##suffix(const void* stub, Dim3, Dim3, void**, std::size_t, void* stream) { \
    return launch_stub(__func__, stub, stream);                                                              \
  }                                                                                                          \
  int __cudaLaunchKernel##suffix(const void* kernel, Dim3, Dim3, void**, std::size_t, void* stream) {        \
    return launch_handle(__func__, kernel, stream);                                                          \
  }                                                                                                          \
  int cudaLaunchKernelExC##suffix(const RuntimeConfig* config, const void* stub, void**) {                   \
    return launch_stub(__func__, stub, config->stream);                                                      \
  }                                                                                                          \
  int cudaGraphLaunch##suffix(void* graph, void* stream) {                                                   \
    return api_call(__func__,                                                                                \
                    [&](bool per_thread) { return driver("cuGraphLaunch", per_thread, graph, stream); });    \
  }
STANDIN_LAUNCHES()
STANDIN_LAUNCHES(_ptsz)
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
