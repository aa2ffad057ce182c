// A stand-in for the shared CUDA runtime, built as releases 12 and 13.
#pragma once

#include <cstddef>

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
};

struct RuntimeConfig {
  Dim3 grid, block;
  std::size_t shared_bytes = 0;
  void* stream = nullptr;
};

// A kernel's host stub. Only the release that made it can launch it.
struct Stub {
  const char* name;
  int release;
  void* kernel;
};

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {
using RuntimeLaunch = int(const void*, Dim3, Dim3, void**, std::size_t, void*);
RuntimeLaunch cudaLaunchKernel, cudaLaunchKernel_ptsz, cudaLaunchCooperativeKernel,
    cudaLaunchCooperativeKernel_ptsz, __cudaLaunchKernel, __cudaLaunchKernel_ptsz;
using RuntimeLaunchEx = int(const RuntimeConfig*, const void*, void**);
RuntimeLaunchEx cudaLaunchKernelExC, cudaLaunchKernelExC_ptsz;
using RuntimeGraphLaunch = int(void*, void*);
RuntimeGraphLaunch cudaGraphLaunch, cudaGraphLaunch_ptsz;
int cudaGetLastError();
Stub* standinRegisterKernel(const char* name);
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
