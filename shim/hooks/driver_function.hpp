#pragma once

#include <cuda.h>

#include <atomic>

#include "hooks/loader.hpp"

namespace kernmark {

// A driver function that the shim calls for its own needs, found at its first use.
template <class... Arguments>
class DriverFunction {
 public:
  constexpr explicit DriverFunction(const char* symbol) : symbol_(symbol) {}

  // False if the call fails, or the driver lacks the function.
  bool operator()(Arguments... arguments) {
    void* address = address_.load(std::memory_order_relaxed);
    if (!address) address_.store(address = driver_definition(symbol_), std::memory_order_relaxed);
    return address && reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...) == CUDA_SUCCESS;
  }

 private:
  const char* symbol_;
  std::atomic<void*> address_{nullptr};
};

}  // namespace kernmark
