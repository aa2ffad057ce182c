#include "analysis/counters/sampled_gpus.hpp"

#include <algorithm>

#include "analysis/counters/shared_gpu.hpp"
#include "analysis/readers/nsys_gpu_metrics.hpp"
#include "analysis/readers/recording.hpp"
#include "analysis/readers/run_files.hpp"
#include "analysis/system/progress.hpp"

namespace kernmark {
namespace {

// Of one device. More would only take longer.
constexpr std::size_t kMostCounterSamples = 100'000;

void add_counter_sample(const Tables& tables, const CounterSample& sample, SampledGpus::Device& device) {
  if (device.counters.size() < kMostCounterSamples && sample.start < sample.end &&
      step_on_gpu_at(tables, sample.start))
    device.counters.push_back(sample);
}

void add_samples_file(const Tables& tables, const std::string& file, SampledGpus& gpus) {
  const Process& process = tables.launches.process;
  const Trace trace = read_gpu_samples(file);
  for (const std::string& gap : trace.gaps) warn(std::string(file).append(": ").append(gap));
  const ProcessTrace& sampled = trace.processes.begin()->second;
  for (const auto& [number, listed] : sampled.gpus) {
    for (const auto& [device, gpu] : process.gpus) {
      if (gpu.uuid.empty() || gpu.uuid != listed.uuid) continue;
      for (ClockSample sample : sampled.clock_samples) {
        sample.time -= process.start_since_1970;
        if (std::exchange(sample.device, device) == number && step_on_gpu_at(tables, sample.time))
          gpus.devices[device].clocks.push_back(sample);
      }
      for (auto samples = sampled.counter_samples.read(); samples.get(); samples.advance()) {
        CounterSample sample = *samples.get();
        if (std::exchange(sample.device, device) == number)
          add_counter_sample(tables, sample, gpus.devices[device]);
      }
    }
  }
}

}  // namespace

const StepRow* step_on_gpu_at(const Tables& tables, Time time) {
  const std::vector<StepRow>& rows = tables.steps().rows();
  const auto step = std::ranges::upper_bound(rows, time, {}, &StepRow::gpu_end);
  return step != rows.end() && step->gpu_start <= time && tables.is_in_mean(*step) ? &*step : nullptr;
}

void for_each_sampled_launch(const Tables& tables, const SampledGpus& gpus, Time margin,
                             const std::function<void(const Launch&)>& visit) {
  if (std::ranges::all_of(gpus.devices, [](const auto& device) { return device.second.counters.empty(); }))
    return;
  tables.launches.for_each([&](const Launch& launch) {
    const auto device = gpus.devices.find(launch.device);
    if (device == gpus.devices.end()) return;
    const std::vector<CounterSample>& samples = device->second.counters;
    const auto next = std::ranges::upper_bound(samples, launch.start - margin, {}, &CounterSample::end);
    if (next != samples.end() && next->start - margin < launch.end) visit(launch);
  });
}

SampledGpus::SampledGpus(const Tables& tables) {
  const Process& process = tables.launches.process;
  for (const std::string& file : gpu_sample_files_of(process.trace)) {
    try {
      add_samples_file(tables, file, *this);
    } catch (const TraceError& error) {
      warn(file + ": " + error.what() + "; its samples are left out");
    }
  }
  for (auto samples = tables.launches.counter_samples.read(); samples.get(); samples.advance())
    add_counter_sample(tables, *samples.get(), devices[static_cast<std::uint32_t>(samples.get()->device)]);
  for (auto& [number, device] : devices) {
    std::ranges::stable_sort(device.clocks, {}, &ClockSample::time);
    std::ranges::stable_sort(device.counters, {}, &CounterSample::start);
  }
  std::map<std::uint32_t, BusyTime> busy;
  for_each_sampled_launch(tables, *this, 0,
                          [&](const Launch& launch) { busy[launch.device].add(launch.start, launch.end); });
  for (auto& [number, device] : devices) {
    device.is_shared = remove_bursts_of_others(device.counters, busy[number]);
    if (process.trace_maker != TraceMaker::nsys || !process.gpus.contains(number)) continue;
    device.rounding_of_shares = kRoundingOfGpuMetrics;
    device.rounding_of_bytes_per_ns =
        kRoundingOfGpuMetrics * static_cast<double>(process.gpus.at(number).memory_bytes_per_second) / 1e9;
  }
}

}  // namespace kernmark
