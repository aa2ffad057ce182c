// Launches a graph, a kernel and a copy over and over, while another thread starts and stops the recorder.
// The argument is the number of rounds between waits for the GPU, and so how far the GPU may be behind.
#include <kernmark/kernmark.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <kernmark/scope.hpp>
#include <thread>

__device__ void spin(long cycles) {
  for (const long start = clock64(); clock64() - start < cycles;) {
  }
}
__global__ void in_graph() { spin(20000); }
__global__ void alone() { spin(20000); }

int main(int /*count*/, char** arguments) {
  constexpr int kPeriods = 40;
  const int rounds_between_waits = std::atoi(arguments[1]);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  char* memory = nullptr;
  cudaMalloc(&memory, 128);
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < 10; ++node) in_graph<<<1, 1, 0, stream>>>();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  alone<<<1, 1, 0, stream>>>();

  std::atomic<bool> is_done{false};
  std::thread switcher([&] {
    for (int period = 0; period < kPeriods; ++period) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      kernmark_recording_start();
      std::this_thread::sleep_for(std::chrono::milliseconds(40));
      kernmark_recording_stop();
    }
    is_done = true;
  });
  for (int round = 1; !is_done; ++round) {
    const kernmark::ScopeGuard scope("round");
    cudaGraphLaunch(executable, stream);
    alone<<<1, 1, 0, stream>>>();
    cudaMemcpyAsync(memory, memory + 64, 64, cudaMemcpyDeviceToDevice, stream);
    if (round % rounds_between_waits == 0) cudaStreamSynchronize(stream);
  }
  switcher.join();
  return cudaDeviceSynchronize();
}
