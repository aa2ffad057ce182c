// The least that a CUPTI profiler can do: it takes kernel records, and counts them. Name it in
// CUDA_INJECTION64_PATH. It uses the same CUPTI as the recorder would.
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "shim/cupti/library.hpp"
#include "shim/cupti/search.hpp"

namespace {

using kernmark::recording::Cupti;

constexpr std::size_t kBufferSize = 8 << 20;

std::optional<Cupti> cupti;
std::atomic<long> kernels{0};

void lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = new std::uint8_t[kBufferSize];
  *size = kBufferSize;
  *most_records = 0;
}

void count(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
           std::size_t used) {
  for (CUpti_Activity* record = nullptr; cupti->next_record(buffer, used, &record) == CUPTI_SUCCESS;)
    ++kernels;
  delete[] buffer;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" int InitializeInjection() {
  for (const std::string& path :
       kernmark::recording::cupti_candidates(kernmark::recording::driver_release())) {
    if (!cupti) cupti = Cupti::load(path);
  }
  if (!cupti) std::abort();
  cupti->register_buffers(lend, count);
  cupti->enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  std::atexit([] {
    cupti->flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("floor: %ld kernels\n", kernels.load());
  });
  return 1;
}

extern "C" void stop_counting() { cupti->disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL); }
