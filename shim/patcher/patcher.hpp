// The interface of libkernmark_patcher.so. It is a library of its own so that only processes with a static
// CUDA runtime, and only under a profiler, load a disassembler.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernmark {

struct PatchRequest {
  const char* file;
  std::uintptr_t load_bias;
  const char* const* symbols;
  std::size_t symbol_count;
  // Called for each of the symbols that the file defines as a function, before any call is redirected.
  // Gives the function to call in its place, or null to leave it alone.
  void* (*on_found)(std::size_t symbol, void* address, void* context);
  void* context;
};

struct PatchResult {
  std::size_t redirected_calls;
  const char* obstacle;  // null, or why some or all calls were left as they are
};

using PatchFunction = PatchResult(const PatchRequest*);
inline constexpr const char* kPatchFunctionName = "kernmark_redirect_calls";

}  // namespace kernmark
