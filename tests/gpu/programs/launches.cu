// Each way in which the runtime launches a kernel.
#include <cstdio>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template <int Step>
__global__ void add(float* y) {
  y[threadIdx.x] += Step;
}

int main() {
  constexpr int kSize = 64;
  for (int round = 0; round < 2; ++round) {
    float* y = nullptr;
    cudaMalloc(&y, kSize * sizeof(float));
    cudaMemset(y, 0, kSize * sizeof(float));
    void* arguments[] = {&y};
    cudaLaunchConfig_t config{dim3(1), dim3(kSize)};
    cudaKernel_t handle = nullptr;
    cudaGetKernel(&handle, add<5>);
    for (int step = 0; step < 3; ++step) {
      add<1><<<1, kSize>>>(y);
      cudaLaunchKernel(reinterpret_cast<void*>(add<2>), 1, kSize, arguments, 0, nullptr);
      cudaLaunchKernelEx(&config, add<3>, y);
      cudaLaunchCooperativeKernel(reinterpret_cast<void*>(add<4>), 1, kSize, arguments, 0, nullptr);
      cudaLaunchKernel(reinterpret_cast<void*>(handle), 1, kSize, arguments, 0, nullptr);
      saxpy<<<1, kSize>>>(kSize, 0.5F, y, y);
    }
    std::printf("result error %d\n", cudaGetLastError());
    float first = 0;
    cudaMemcpy(&first, y, sizeof first, cudaMemcpyDeviceToHost);
    std::printf("result %a\n", first);
    // The second round gets new handles.
    cudaDeviceReset();
  }
}
