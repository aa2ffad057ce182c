#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/formats/gpu_samples.hpp"

namespace kernmark {

inline constexpr const char* kCountersNeedPrivilege =
    "the driver gives them only to root, or in a container with --cap-add=SYS_ADMIN. An administrator can "
    "allow them for all with the nvidia module's option NVreg_RestrictProfilingToAdminUsers=0";
inline constexpr const char* kCountersMayBeTaken =
    "Only one tool can use a GPU's counters at a time; if DCGM has them, run `dcgmi profile --pause`";

// CUPTI's PM sampling of device 0. It sees the work of all processes, needs no context, and changes no clock.
// Failures throw std::runtime_error, with the cause and the remedy in words for the user.
class PmSampling {
 public:
  explicit PmSampling(const std::string& cupti_path);
  ~PmSampling();

  // Takes that long, and then some five times as long to read the samples.
  std::vector<CounterSample> sample_for(std::chrono::milliseconds time);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace kernmark
