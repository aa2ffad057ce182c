#pragma once

#include <cuda.h>

#include <atomic>

#include "shim/hooks/loader.hpp"

namespace kernmark {

// A driver function that the shim calls for its own needs, found at its first use.
template <class... Arguments>
class DriverFunction {
 public:
  constexpr explicit DriverFunction(const char* symbol) : symbol_(symbol) {}

  bool exists() {
    if (!was_sought_.load(std::memory_order_acquire)) {
      address_.store(driver_definition(symbol_), std::memory_order_relaxed);
      was_sought_.store(true, std::memory_order_release);
    }
    return address_.load(std::memory_order_relaxed) != nullptr;
  }

  // False if the call fails, or the driver lacks the function.
  bool operator()(Arguments... arguments) {
    return exists() && reinterpret_cast<CUresult (*)(Arguments...)>(address_.load(std::memory_order_relaxed))(
                           arguments...) == CUDA_SUCCESS;
  }

 private:
  const char* symbol_;
  std::atomic<void*> address_{nullptr};
  std::atomic<bool> was_sought_{false};
};

}  // namespace kernmark
