#include "cli/run/host_facts.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>

namespace kernmark {
namespace {

// Through NVML, which comes with the driver. It lists all GPUs, whatever CUDA_VISIBLE_DEVICES says.
void describe_gpus(RankRecord& record) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  const auto call = [&](const char* symbol, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(library, symbol));
    return function && function(arguments...) == 0;
  };
  const auto text_from = [&](const char* symbol, auto... device) {
    std::array<char, 256> text{};
    call(symbol, device..., text.data(), static_cast<unsigned>(text.size() - 1));
    return std::string(text.data());
  };
  if (!library || !call("nvmlInit_v2")) return;
  record.versions["driver"] = text_from("nvmlSystemGetDriverVersion");
  void* device = nullptr;
  for (unsigned index = 0; call("nvmlDeviceGetHandleByIndex_v2", index, &device); ++index)
    record.devices.push_back(text_from("nvmlDeviceGetName", device) + ", " +
                             text_from("nvmlDeviceGetUUID", device));
  call("nvmlShutdown");
}

template <class Clock>
std::int64_t nanoseconds_on() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

void describe_host(RankRecord& record) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  record.host = name.data();
  describe_gpus(record);
  record.realtime_ns = nanoseconds_on<std::chrono::system_clock>();
  record.monotonic_ns = nanoseconds_on<std::chrono::steady_clock>();
}

}  // namespace kernmark
