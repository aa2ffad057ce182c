// A library that links the driver and the runtime, as a framework's extension does.
#include <dlfcn.h>

#include <string_view>

#include "runtime.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using U = unsigned;
using DriverLaunch = int(void*, U, U, U, U, U, U, U, void*, void**, void**);
DriverLaunch cuLaunchKernel, cuLaunchKernel_ptsz;
int cuLaunchKernelEx(void*, void*, void**, void**);
int cuLaunchKernelEx_ptsz(void*, void*, void**, void**);
int cuLaunchCooperativeKernel(void*, U, U, U, U, U, U, U, void*, void**);
int cuLaunchCooperativeKernel_ptsz(void*, U, U, U, U, U, U, U, void*, void**);
int cuGraphLaunch(void*, void*);
int cuGraphLaunch_ptsz(void*, void*);
}
// NOLINTEND(readability-identifier-naming)

// Results pass through a volatile, so that no call becomes a jump that hides this library as its caller.
extern "C" {

// The address that the loader bound the name to.
void* plugin_linked(const char* symbol) {
#define PLUGIN_OFFER(name)                                                     \
  if (symbol == std::string_view(#name)) return reinterpret_cast<void*>(name); \
  if (symbol == std::string_view(#name "_ptsz")) return reinterpret_cast<void*>(name##_ptsz);
  PLUGIN_OFFER(cuLaunchKernel)
  PLUGIN_OFFER(cuLaunchKernelEx)
  PLUGIN_OFFER(cuLaunchCooperativeKernel)
  PLUGIN_OFFER(cuGraphLaunch)
  return nullptr;
}

int plugin_launch(const char* entry_name, const char* kernel) {
  const std::string_view entry = entry_name;
  const Stub* stub = standinRegisterKernel(kernel);
  const RuntimeConfig config;
  volatile int result = -1;
#define PLUGIN_CALL(name, ...)                    \
  if (entry == #name) result = name(__VA_ARGS__); \
  if (entry == #name "_ptsz") result = name##_ptsz(__VA_ARGS__);
  PLUGIN_CALL(cudaLaunchKernel, stub, {}, {}, nullptr, 0, nullptr)
  PLUGIN_CALL(cudaLaunchCooperativeKernel, stub, {}, {}, nullptr, 0, nullptr)
  PLUGIN_CALL(__cudaLaunchKernel, stub->kernel, {}, {}, nullptr, 0, nullptr)
  PLUGIN_CALL(cudaLaunchKernelExC, &config, stub, nullptr)
  PLUGIN_CALL(cudaGraphLaunch, stub->kernel, nullptr)
  return result;
}

int plugin_last_error() { return cudaGetLastError(); }

void* plugin_dlsym(void* handle, const char* symbol) {
  void* volatile found = dlsym(handle, symbol);
  return found;
}

// Found only by way of this library's own run path.
void* plugin_dlopen(const char* file) {
  void* volatile found = dlopen(file, RTLD_NOW);
  return found;
}
}
