// A kernel, a cuBLAS call and a kernel, three times.
#include <cublas_v2.h>

#include <cstdio>

__global__ void fill(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void halve(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] /= 2; }

int main() {
  constexpr int kSize = 512;
  const float one = 1;
  const float zero = 0;
  float* a = nullptr;
  cudaMalloc(&a, 2 * kSize * kSize * sizeof(float));
  float* c = a + kSize * kSize;
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  for (int step = 0; step < 3; ++step) {
    fill<<<kSize, kSize>>>(a);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, a, kSize, a, kSize, &zero, c,
                kSize);
    halve<<<kSize, kSize>>>(c);
  }
  float first = 0;
  cudaMemcpy(&first, c, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("result %g\n", first);
}
