#include "analysis/readers/nsys_gpu_metrics.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>

namespace kernmark {
namespace {

// By Counter. The last one is in Hz, whatever its name says.
constexpr std::array<std::string_view, kCounters> kMetricNames{"DRAM Read Bandwidth [Throughput %]",
                                                               "DRAM Write Bandwidth [Throughput %]",
                                                               "SMs Active [Throughput %]",
                                                               "Tensor Active [Throughput %]",
                                                               "SM Issue [Throughput %]",
                                                               "GPC Clock Frequency [MHz]"};
// nsys samples at least ten times a second.
constexpr Time kLongestMetricsIntervalNs = 110'000'000;

// A row has the start of its interval, so a sample is whole once the next begins.
class MetricsOfGpu {
 public:
  MetricsOfGpu(const Gpu& gpu, Trace& trace)
      : bytes_per_ns_(static_cast<double>(gpu.memory_bytes_per_second) / 1e9) {
    for (auto& [id, process] : trace.processes) {
      for (const auto& [device, own] : process.gpus) {
        if (own.uuid == gpu.uuid) users_.emplace_back(&process, device);
      }
    }
  }

  void add(Time time, std::size_t counter, std::int64_t value) {
    if (time != start_) end_sample(time);
    // The export has cut the values to 32 bits with a sign.
    values_.at(counter) = static_cast<std::uint32_t>(value);
    known_ |= 1U << counter;
  }

 private:
  void end_sample(Time end) {
    CounterSample sample{std::exchange(start_, end), end};
    if (std::exchange(known_, 0) != (1U << kCounters) - 1 || sample.start < 0 || end < sample.start ||
        end - sample.start > kLongestMetricsIntervalNs)
      return;
    const auto ns = static_cast<double>(end - sample.start);
    for (std::size_t counter = 0; counter < kCounters; ++counter) {
      const double share = std::clamp(values_.at(counter) / 100 - kRoundingOfGpuMetrics, 0.0, 1.0);
      const bool is_traffic = counter <= static_cast<std::size_t>(Counter::dram_write_bytes);
      sample.counts.at(counter) = std::llround(share * ns * (is_traffic ? bytes_per_ns_ : 1));
    }
    sample.counts.of(Counter::cycles) = std::llround(values_.of(Counter::cycles) * ns / 1e9);
    for (const auto& [process, device] : users_) {
      sample.device = device;
      process->counter_samples.add(sample);
    }
  }

  const double bytes_per_ns_;
  std::vector<std::pair<ProcessTrace*, std::uint32_t>> users_;
  Time start_ = 0;
  PerCounter<double> values_{};
  unsigned known_ = 0;
};

}  // namespace

void add_gpu_metrics(const Database& database, const std::map<std::uint32_t, Gpu>& gpus, Trace& trace) {
  std::map<std::uint32_t, MetricsOfGpu> by_gpu;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, std::pair<MetricsOfGpu*, std::size_t>>
      wanted;
  std::string ids;
  for (Rows rows = database.select("TARGET_INFO_GPU_METRICS", {"typeId", "metricId", "metricName"});
       rows.next();) {
    const std::size_t counter = std::ranges::find(kMetricNames, rows.text(2)) - kMetricNames.begin();
    // A type's id ends in that of its GPU.
    const auto gpu = gpus.find(rows.small_id(0) & 0xFFU);
    if (counter == kCounters || gpu == gpus.end()) continue;
    wanted[{rows.id(0), rows.id(1)}] = {&by_gpu.try_emplace(gpu->first, gpu->second, trace).first->second,
                                        counter};
    append_item(ids, ",", std::to_string(rows.integer(1)));
  }
  if (wanted.empty()) return;
  for (Rows rows = database.select("GPU_METRICS", {"typeId", "metricId", "timestamp", "value"},
                                   "metricId IN (" + ids + ")");
       rows.next();) {
    if (const auto found = wanted.find({rows.id(0), rows.id(1)}); found != wanted.end())
      found->second.first->add(rows.integer(2), found->second.second, rows.integer(3));
  }
}

}  // namespace kernmark
