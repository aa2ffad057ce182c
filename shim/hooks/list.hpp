// Every CUDA function that the shim intercepts. The exports, the look-up by name and the wrappers are
// all generated from this list.
//
// X(symbol, base name, since, streams, behaviour)
//   base name, since  what cuGetProcAddress calls the function, and the first CUDA version at which
//                     that name means this signature; the runtime's functions have no version
//   streams           which default stream it uses, if it has a variant for each
//   behaviour         a function that takes the real function, then the arguments
#pragma once

// clang-format off
#define KERNMARK_FOR_BOTH_STREAMS(X, symbol, base, since, behaviour) \
  X(symbol, base, since, legacy, behaviour<Streams::legacy>) \
  X(symbol##_ptsz, base, since, per_thread, behaviour<Streams::per_thread>)

#define KERNMARK_HOOKS(X) \
  X(cuGetProcAddress, "cuGetProcAddress", 11030, any, get_proc_address<>) \
  X(cuGetProcAddress_v2, "cuGetProcAddress", 12000, any, get_proc_address<CUdriverProcAddressQueryResult*>) \
  \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchKernel, "cuLaunchKernel", 4000, launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchKernelEx, "cuLaunchKernelEx", 11060, launch_kernel_ex) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchCooperativeKernel, "cuLaunchCooperativeKernel", 9000, launch_cooperative) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuGraphLaunch, "cuGraphLaunch", 10000, launch_graph) \
  \
  X(cuModuleGetFunction, "cuModuleGetFunction", 2000, any, (look_up_kernel<CUfunction, CUmodule>)) \
  X(cuLibraryGetKernel, "cuLibraryGetKernel", 12000, any, (look_up_kernel<CUkernel, CUlibrary>)) \
  X(cuKernelGetFunction, "cuKernelGetFunction", 12000, any, function_of_kernel) \
  X(cuModuleUnload, "cuModuleUnload", 2000, any, unload<CUmodule>) \
  X(cuLibraryUnload, "cuLibraryUnload", 12000, any, unload<CUlibrary>) \
  X(cuCtxDestroy, "cuCtxDestroy", 2000, any, tear_down<CUcontext>) \
  X(cuCtxDestroy_v2, "cuCtxDestroy", 4000, any, tear_down<CUcontext>) \
  X(cuGreenCtxDestroy, "cuGreenCtxDestroy", 12040, any, tear_down<void*>) \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease", 7000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxRelease_v2, "cuDevicePrimaryCtxRelease", 11000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset", 7000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset", 11000, any, tear_down<CUdevice>) \
  \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchKernel, "", 0, runtime_launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchCooperativeKernel, "", 0, runtime_launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchKernelExC, "", 0, runtime_launch_kernel_ex) \
  KERNMARK_FOR_BOTH_STREAMS(X, __cudaLaunchKernel, "", 0, runtime_launch_handle) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaGraphLaunch, "", 0, launch_graph)
// clang-format on
