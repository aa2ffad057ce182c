// What the hooks on the driver do. Each takes the real function, and calls it exactly once with the
// program's own arguments.
#pragma once

#include <cuda.h>

#include <type_traits>

#include "shim/context/launch.hpp"
#include "shim/hooks/graph_tracking.hpp"
#include "shim/hooks/kernel_names.hpp"
#include "shim/hooks/table.hpp"
#include "shim/session/pause.hpp"

namespace kernmark {

template <class... Arguments>
using Real = CUresult (*)(Arguments...);

inline Outcome outcome_of(CUresult result) { return result == CUDA_SUCCESS ? Outcome::ran : Outcome::failed; }

template <class Call>
CUresult label_kernel(const void* handle, const NameQuery& query, CUstream stream, Streams streams,
                      Call call) {
  if (captures_in_progress.load(std::memory_order_relaxed) == 0) {
    if (hints_have_labelled_launches || ignores_launches()) return call();
    if (begin_plain_launch(handle)) {
      const CUresult result = call();
      end_plain_launch();
      return result;
    }
  }
  ThreadState* thread = begin_kernel_launch(handle, query);
  const CUresult result = call();
  if (!thread) return result;
  const CapturedNode made = result == CUDA_SUCCESS ? node_if_captured(stream, streams) : CapturedNode{};
  if (made.node) on_node_added(made.graph, made.node, label_in_flight(*thread));
  end_launch(thread, made.node ? Outcome::became_node : outcome_of(result));
  return result;
}

inline constexpr NameQuery kAskDriver{ask_driver_for_name};

template <Streams S>
CUresult launch_kernel(Real<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            CUstream, void**, void**>
                           real,
                       CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       CUstream stream, void** parameters, void** extra) {
  return label_kernel(function, kAskDriver, stream, S, [&] {
    return real(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, parameters,
                extra);
  });
}

template <Streams S>
CUresult launch_cooperative(
    Real<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**>
        real,
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** parameters) {
  return label_kernel(function, kAskDriver, stream, S, [&] {
    return real(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                parameters);
  });
}

template <Streams S>
CUresult launch_kernel_ex(Real<const CUlaunchConfig*, CUfunction, void**, void**> real,
                          const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  return label_kernel(function, kAskDriver, config ? config->hStream : nullptr, S,
                      [&] { return real(config, function, parameters, extra); });
}

template <Streams>
CUresult launch_graph(Real<CUgraphExec, CUstream> real, CUgraphExec executable, CUstream stream) {
  ThreadState* thread = executable ? begin_graph_launch(executable) : nullptr;
  const CUresult result = real(executable, stream);
  end_launch(thread, outcome_of(result));
  return result;
}

template <class... Handle>
CUresult synchronise(Real<Handle...> real, Handle... handle) {
  if (has_framework()) with_thread_state([](ThreadState& thread) { thread.expect_wait(); });
  const CUresult result = real(handle...);
  after_call();
  return result;
}

template <Streams>
inline constexpr auto synchronise_stream = synchronise<CUstream>;

// `Status` is the fifth parameter, which only the second form has.
template <class... Status>
CUresult get_proc_address(Real<const char*, void**, int, cuuint64_t, Status...> real, const char* name,
                          void** function, int version, cuuint64_t flags, Status... status) {
  const CUresult result = real(name, function, version, flags, status...);
  if (result != CUDA_SUCCESS || !name || !function || !*function) return result;
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  Hook* hook = find_hook(name, version, per_thread ? Streams::per_thread : Streams::legacy);
  if (!hook) return result;
  if (version > kNewestKnownCuda) {
    // A newer signature would be a different function from the one that we know.
    void* known = nullptr;
    real(name, &known, kNewestKnownCuda, flags, Status{}...);
    if (known != *function) return result;
  }
  *function = wrap(*hook, *function);
  return result;
}

template <class Handle, class Owner>
CUresult look_up_kernel(Real<Handle*, Owner, const char*> real, Handle* handle, Owner owner,
                        const char* name) {
  const CUresult result = real(handle, owner, name);
  constexpr HandleKind kKind = std::is_same_v<Handle, CUkernel> ? HandleKind::kernel : HandleKind::function;
  if (result == CUDA_SUCCESS && handle && name) note_kernel(*handle, kKind, owner, name);
  return result;
}

template <class... Options>
CUresult load_module(Real<CUmodule*, const void*, Options...> real, CUmodule* module, const void* image,
                     Options... options) {
  const CUresult result = real(module, image, options...);
  if (result == CUDA_SUCCESS && module) note_module(*module, image);
  return result;
}

inline CUresult function_of_kernel(Real<CUfunction*, CUkernel> real, CUfunction* function, CUkernel kernel) {
  const CUresult result = real(function, kernel);
  if (result == CUDA_SUCCESS && function) note_function_of_kernel(*function, kernel);
  return result;
}

// Caches go first: another thread may be given the freed handles before the call returns.
template <class Handle>
CUresult tear_down(Real<Handle> real, Handle handle) {
  invalidate_thread_caches();
  return real(handle);
}

template <class Owner>
CUresult unload(Real<Owner> real, Owner owner) {
  forget_kernels_of(owner);
  return tear_down(real, owner);
}

}  // namespace kernmark
