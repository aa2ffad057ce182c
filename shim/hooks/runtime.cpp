#include "hooks/runtime.hpp"

#include "hooks/loader.hpp"

namespace kernmark {

std::optional<KernelIdentity> ask_driver_for_name_or_defer(const void* kernel, const void* /*unused*/) {
  std::optional<KernelIdentity> name = ask_driver_for_name(kernel, nullptr);
  return name && !name->name.empty() ? name : std::nullopt;
}

std::optional<KernelIdentity> ask_runtime_for_name(const void* stub, const void* in_runtime) {
  if (std::optional<KernelIdentity> noted = name_if_noted(stub)) return noted;

  const std::string runtime = code_at(in_runtime).file;
  const auto peek_error = reinterpret_cast<Real<>>(definition_seen_from(runtime, "cudaPeekAtLastError"));
  const auto clear_error = reinterpret_cast<Real<>>(definition_seen_from(runtime, "cudaGetLastError"));
  const auto get_name =
      reinterpret_cast<Real<const char**, const void*>>(definition_seen_from(runtime, "cudaFuncGetName"));
  const auto get_function =
      reinterpret_cast<Real<CUfunction*, const void*>>(definition_seen_from(runtime, "cudaGetFuncBySymbol"));

  // A failed question would replace an error that the program has yet to read.
  if (peek_error && peek_error() != CUDA_SUCCESS) return std::nullopt;
  std::optional<KernelIdentity> answer;
  const char* name = nullptr;
  CUfunction function = nullptr;
  if (get_name && get_name(&name, stub) == CUDA_SUCCESS && name) {
    answer = KernelIdentity{name};
  } else if (get_function && get_function(&function, stub) == CUDA_SUCCESS) {
    answer = ask_driver_for_name_or_defer(function, nullptr);
  }
  if (clear_error) clear_error();
  return answer;
}

}  // namespace kernmark
