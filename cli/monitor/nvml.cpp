#include "cli/monitor/nvml.hpp"

#include <dlfcn.h>

namespace kernmark {

template <class... Arguments>
bool Nvml::call(const char* symbol, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(library_ ? dlsym(library_, symbol) : nullptr);
  return function && function(arguments...) == 0;
}

std::string Nvml::text_from(const char* symbol, auto... device) const {
  std::array<char, 256> text{};
  call(symbol, device..., text.data(), static_cast<unsigned>(text.size() - 1));
  return text.data();
}

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {
  if (!call("nvmlInit_v2")) library_ = nullptr;
  void* handle = nullptr;
  for (unsigned index = 0; call("nvmlDeviceGetHandleByIndex_v2", index, &handle); ++index)
    devices_.push_back(
        {handle, text_from("nvmlDeviceGetName", handle), text_from("nvmlDeviceGetUUID", handle)});
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::string Nvml::driver_version() const { return text_from("nvmlSystemGetDriverVersion"); }

std::optional<ClockSample> Nvml::clocks_of(const Device& device) const {
  constexpr int kClockOfSms = 1;
  constexpr int kClockOfMemory = 2;
  constexpr std::uint64_t kIdle = 1;
  std::uint64_t reasons = 0;
  unsigned sm_mhz = 0;
  unsigned memory_mhz = 0;
  unsigned milliwatts = 0;
  call("nvmlDeviceGetCurrentClocksThrottleReasons", device.handle, &reasons);
  if ((reasons & kIdle) != 0 || !call("nvmlDeviceGetClockInfo", device.handle, kClockOfSms, &sm_mhz))
    return std::nullopt;
  call("nvmlDeviceGetClockInfo", device.handle, kClockOfMemory, &memory_mhz);
  call("nvmlDeviceGetPowerUsage", device.handle, &milliwatts);
  return ClockSample{
      .sm_mhz = sm_mhz, .memory_mhz = memory_mhz, .milliwatts = milliwatts, .reasons = reasons};
}

}  // namespace kernmark
