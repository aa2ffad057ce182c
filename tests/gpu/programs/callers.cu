// Kernels with several callers, Thrust, cuFFT and a captured graph. It knows nothing of kernmark.
// Each caller of `relax` has a grid of its own, which is the truth for the test.
#include <cufft.h>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <cstdio>

__global__ void relax(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

template <int Blocks>
static __global__ void scale(float* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5F;
}

namespace solver {

void smooth(float* values, cudaStream_t stream) { relax<<<1, 32, 0, stream>>>(values); }

__noinline__ void coarsen(float* values, cudaStream_t stream) {
  relax<<<2, 32, 0, stream>>>(values);
  scale<2><<<2, 32, 0, stream>>>(values);
  cudaGetLastError();
}

void v_cycle(float* values, int levels, cudaStream_t stream) {
  smooth(values, stream);
  if (levels > 1) {
    coarsen(values, stream);
    v_cycle(values, levels - 1, stream);
  }
  cudaGetLastError();
}

}  // namespace solver

__noinline__ void rank(thrust::device_vector<float>& values) {
  thrust::sort(values.begin(), values.end());
  cudaGetLastError();
}

__noinline__ void spectrum(float* values) {
  cufftHandle plan = 0;
  if (cufftPlan1d(&plan, 1024, CUFFT_C2C, 1) != CUFFT_SUCCESS) return;
  auto* data = reinterpret_cast<cufftComplex*>(values);
  cufftExecC2C(plan, data, data, CUFFT_FORWARD);
  cufftDestroy(plan);
}

__noinline__ cudaGraphExec_t capture(float* values) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  relax<<<3, 32, 0, stream>>>(values);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  return executable;
}

__noinline__ float first_of(const float* values) {
  float first = 0;
  cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  return first;
}

int main(int count, char**) {
  thrust::device_vector<float> vector(1 << 16, 1);
  float* values = thrust::raw_pointer_cast(vector.data());
  solver::v_cycle(values, count + 2, nullptr);
  rank(vector);
  spectrum(values);
  cudaGraphExec_t executable = capture(values);
  for (int replay = 0; replay < 2; ++replay) cudaGraphLaunch(executable, nullptr);
  std::printf("result %g\n", first_of(values));
}
