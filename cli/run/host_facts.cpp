#include "cli/run/host_facts.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>

namespace kernmark {
namespace {

void describe_gpus(RankRecord& record, const Nvml& nvml) {
  if (const std::string version = nvml.driver_version(); !version.empty())
    record.versions["driver"] = version;
  for (const Nvml::Device& device : nvml.devices())
    record.devices.push_back(device.name + ", " + device.uuid);
}

template <class Clock>
std::int64_t nanoseconds_on() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

void describe_host(RankRecord& record, const Nvml& nvml) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  record.host = name.data();
  describe_gpus(record, nvml);
  record.realtime_ns = nanoseconds_on<std::chrono::system_clock>();
  record.monotonic_ns = nanoseconds_on<std::chrono::steady_clock>();
}

}  // namespace kernmark
