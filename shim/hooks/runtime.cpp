#include "shim/hooks/runtime.hpp"

#include "shim/hooks/loader.hpp"
#include "shim/hooks/static_runtime.hpp"

namespace kernmark {

std::optional<KernelIdentity> ask_runtime_for_name(const void* stub, const void* in_runtime) {
  if (std::optional<KernelIdentity> noted = name_if_noted(stub)) return noted;

  const std::string runtime = code_at(in_runtime).file;
  // A library with a static runtime may link a shared one too, which does not know its stubs.
  const bool is_shared = definition_seen_from(runtime, "cudaPeekAtLastError") &&
                         !static_runtime_function(in_runtime, "cudaPeekAtLastError");
  const auto find = [&](const char* symbol) {
    return is_shared ? definition_seen_from(runtime, symbol) : static_runtime_function(in_runtime, symbol);
  };
  const auto peek_error = reinterpret_cast<Real<>>(find("cudaPeekAtLastError"));
  const auto clear_error = reinterpret_cast<Real<>>(find("cudaGetLastError"));
  const auto get_name = reinterpret_cast<Real<const char**, const void*>>(find("cudaFuncGetName"));
  const auto get_function = reinterpret_cast<Real<CUfunction*, const void*>>(find("cudaGetFuncBySymbol"));

  // A failed question would replace an error that the program has yet to read.
  if (!peek_error || !clear_error || peek_error() != CUDA_SUCCESS) return std::nullopt;
  std::optional<KernelIdentity> answer;
  const char* name = nullptr;
  CUfunction function = nullptr;
  if (get_name && get_name(&name, stub) == CUDA_SUCCESS && name) {
    answer = KernelIdentity{name};
  } else if (get_function && get_function(&function, stub) == CUDA_SUCCESS) {
    answer = ask_driver_for_name(function, nullptr);
  }
  clear_error();
  return answer && !answer->name.empty() ? answer : std::nullopt;
}

}  // namespace kernmark
