// What the hooks on the shared CUDA runtime do. nsys records the runtime's call, not the driver's, and
// projects a range onto the GPU rows only if it encloses that call.
//
// The runtime's headers are not needed: its error codes pass through as CUresult, which has the same
// size and the same 0, and its streams and graphs are the driver's.
#pragma once

#include "shim/hooks/driver.hpp"

namespace kernmark {

struct Dim3 {
  unsigned x, y, z;
};

// The start of cudaLaunchConfig_t.
struct RuntimeLaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes;
  CUstream stream;
};

// A NameQuery for a kernel's host stub, or the CUkernel that CUDA 13's <<<>>> passes in its place.
// `in_runtime` is any address in the runtime that knows it.
std::optional<KernelIdentity> ask_runtime_for_name(const void* stub, const void* in_runtime);

using RuntimeLaunch = Real<const void*, Dim3, Dim3, void**, std::size_t, CUstream>;

template <Streams S>
CUresult runtime_launch_kernel(RuntimeLaunch real, const void* stub, Dim3 grid, Dim3 block, void** parameters,
                               std::size_t shared_bytes, CUstream stream) {
  return label_kernel(stub, {ask_runtime_for_name, reinterpret_cast<const void*>(real)}, stream, S,
                      [&] { return real(stub, grid, block, parameters, shared_bytes, stream); });
}

template <Streams S>
CUresult runtime_launch_kernel_ex(Real<const RuntimeLaunchConfig*, const void*, void**> real,
                                  const RuntimeLaunchConfig* config, const void* stub, void** parameters) {
  return label_kernel(stub, {ask_runtime_for_name, reinterpret_cast<const void*>(real)},
                      config ? config->stream : nullptr, S, [&] { return real(config, stub, parameters); });
}

// The driver's hook, which comes later, makes the node of a copy or a memset that is captured.
inline CUresult runtime_copy(Real<void*, const void*, std::size_t, int, CUstream> real, void* to,
                             const void* from, std::size_t size, int direction, CUstream stream) {
  constexpr int kHostToDevice = 1;
  return label_transfer_call([&] { return real(to, from, size, direction, stream); },
                             direction == kHostToDevice);
}

inline CUresult runtime_memset(Real<void*, int, std::size_t, CUstream> real, void* to, int value,
                               std::size_t size, CUstream stream) {
  return label_transfer_call([&] { return real(to, value, size, stream); });
}

}  // namespace kernmark
