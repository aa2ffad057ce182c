// A stand-in for cuBLAS: a stripped library with a runtime of its own. Its result shows that every argument
// arrived.
#include <initializer_list>

#include "runtime.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int cublasSgemm_v2(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
                              int l, int m, int n) {
  for (const char* kernel : {"gemm", "reduce"})
    cudaLaunchKernel(standinRegisterKernel(kernel), {}, {}, nullptr, 0, nullptr);
  return a + b + c + d + e + f + g + h + i + j + k + l + m + n;
}
