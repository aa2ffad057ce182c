#pragma once

#include <map>

#include "analysis/steps/view.hpp"

namespace kernmark {

// The samples of a process's GPUs that lie in its chosen steps, in order of time and on its trace's clock.
struct SampledGpus {
  explicit SampledGpus(const Tables& tables);

  struct Device {
    std::vector<ClockSample> clocks;
    std::vector<CounterSample> counters;
    // Some counter samples have shown work that is not this process's, and are left out.
    bool is_shared = false;
    double rounding_of_bytes_per_ns = 0;
    double rounding_of_shares = 0;
  };
  std::map<std::uint32_t, Device> devices;
};

// Null unless a step that counts in a mean is running on the GPU at that time.
const StepRow* step_on_gpu_at(const Tables& tables, Time time);

// Each launch that comes within `margin` of a counter sample of its device, in order of their start.
void for_each_sampled_launch(const Tables& tables, const SampledGpus& gpus, Time margin,
                             const std::function<void(const Launch&)>& visit);

}  // namespace kernmark
