// Blurs video frames: each is uploaded, smoothed in many passes, and downloaded.
#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>

constexpr int kThreads = 256;

__global__ void smooth(const float* before, float* after, int side) {
  const int pixels = side * side;
  const int pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto at = [&](int offset) { return before[(pixel + offset + pixels) % pixels]; };
  after[pixel] = (at(0) + at(-1) + at(1) + at(-side) + at(side)) / 5;
}

int main(int argc, char** argv) {
  const std::set<std::string> flags(argv + 1, argv + argc);
  const auto has = [&](const char* flag) { return flags.count(flag) > 0; };
  if (const char* lock = std::getenv("QUIET_LOCK")) flock(open(lock, O_CREAT | O_RDWR, 0600), LOCK_EX);
  const int side = has("thumbnails") ? 128 : 2048;
  const int passes = has("thumbnails") ? 400 : 40;
  const std::size_t size = sizeof(float) * side * side;
  auto* frame = static_cast<float*>(std::calloc(size, 1));
  if (has("pin")) cudaHostRegister(frame, size, cudaHostRegisterDefault);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  float* image = nullptr;
  float* scratch = nullptr;
  cudaGraphExec_t replay = nullptr;
  const auto blur = [&] {
    for (int pass = 0; pass < passes; ++pass, std::swap(image, scratch))
      smooth<<<side * side / kThreads, kThreads, 0, stream>>>(image, scratch, side);
  };

  constexpr int kWarmUp = 4;
  constexpr int kFrames = 100;
  std::chrono::steady_clock::time_point started;
  for (int number = 0; number < kFrames; ++number) {
    if (number == kWarmUp) started = std::chrono::steady_clock::now();
    if (number == 0 || !has("keep-buffers")) {
      for (float** buffer : {&image, &scratch}) {
        cudaFree(*buffer);
        cudaMalloc(buffer, size);
      }
    }
    if (has("graph") && !replay) {
      cudaGraph_t graph = nullptr;
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      blur();
      cudaStreamEndCapture(stream, &graph);
      cudaGraphInstantiate(&replay, graph);
    }
    cudaMemcpyAsync(image, frame, size, cudaMemcpyDefault, stream);
    replay ? static_cast<void>(cudaGraphLaunch(replay, stream)) : blur();
    cudaMemcpyAsync(frame, image, size, cudaMemcpyDefault, stream);
    if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
  }
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - started;
  std::printf("result %lld\n", static_cast<long long>(took.count() / (kFrames - kWarmUp)));
}
