// nvcc links the CUDA runtime statically by default, so no export of the shim stands before its launch
// functions. Where the object has a symbol table, the calls to them are redirected to the hooks.
#pragma once

namespace kernmark {

// For code that asks the driver for cuGetProcAddress, as a runtime does before its first launch.
void redirect_static_runtime_at(const void* caller) noexcept;

// A function of the static runtime that holds `in_runtime`, or null.
void* static_runtime_function(const void* in_runtime, const char* symbol);

}  // namespace kernmark
