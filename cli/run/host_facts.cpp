#include "cli/run/host_facts.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "core/base/clock.hpp"

namespace kernmark {
namespace {

void describe_gpus(RankRecord& record, const Nvml& nvml) {
  if (const std::string version = nvml.driver_version(); !version.empty())
    record.versions["driver"] = version;
  for (const Nvml::Device& device : nvml.devices())
    record.devices.push_back(device.name + ", " + device.uuid);
}

}  // namespace

void describe_host(RankRecord& record, const Nvml& nvml) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  record.host = name.data();
  describe_gpus(record, nvml);
  record.realtime_ns = time_on(CLOCK_REALTIME);
  record.monotonic_ns = time_on(CLOCK_MONOTONIC);
}

}  // namespace kernmark
