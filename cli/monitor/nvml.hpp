#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/gpu_samples.hpp"

namespace kernmark {

// NVML comes with the driver, and is only asked. It lists all GPUs, whatever CUDA_VISIBLE_DEVICES says, and
// none if it is missing.
class Nvml {
 public:
  struct Device {
    void* handle;
    std::string name;
    std::string uuid;  // as in "GPU-645ae830-..."
  };

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  const std::vector<Device>& devices() const { return devices_; }
  std::string driver_version() const;
  // Without its time and device. Nothing while the GPU is idle.
  std::optional<ClockSample> clocks_of(const Device& device) const;

 private:
  template <class... Arguments>
  bool call(const char* symbol, Arguments... arguments) const;
  std::string text_from(const char* symbol, auto... device) const;

  void* library_;
  std::vector<Device> devices_;
};

}  // namespace kernmark
