// Three steps of typed frames: on two threads, and in a CUDA graph. A kernel's grid says which launch it is.
#include <cstdio>
#include <kernmark/frame.hpp>
#include <thread>

extern "C" __global__ void first(int* count) { atomicAdd(count, 1); }
extern "C" __global__ void twin(int* count) { atomicAdd(count, 2); }
extern "C" __global__ void eager(int* count) { atomicAdd(count, 3); }

int main() {
  using kernmark::FrameGuard;
  const kernmark::FrameHandle layer(KERNMARK_FRAME_MODULE, "layer");
  const kernmark::FrameHandle add(KERNMARK_FRAME_OP, "add");
  const kernmark::FrameHandle worker(KERNMARK_FRAME_FUNCTION, "worker");
  int* count = nullptr;
  cudaStream_t stream = nullptr;
  cudaMallocHost(&count, sizeof *count);
  *count = 0;
  cudaStreamCreate(&stream);

  const auto compiled = [&] {
    const FrameGuard in_layer(layer);
    first<<<1, 32, 0, stream>>>(count);
    twin<<<2, 32, 0, stream>>>(count);
    twin<<<3, 32, 0, stream>>>(count);
  };
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  compiled();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);

  for (int step = 1; step <= 3; ++step) {
    if (step == 2) {
      cudaGraphLaunch(executable, stream);
    } else {
      compiled();
    }
    const FrameGuard in_layer(layer);
    std::thread([&, path = kernmark::SavedPath::current()] {
      const FrameGuard on_behalf(path);
      const FrameGuard in_worker(worker);
      const FrameGuard in_add(add);
      eager<<<4, 32, 0, stream>>>(count);
    }).join();
    kernmark::step();
  }
  cudaStreamSynchronize(stream);
  std::printf("result %d\n", *count);
}
