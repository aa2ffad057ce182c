#include "cli/monitor/pm_sampling.hpp"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "shim/cupti/library.hpp"

// Each of these functions takes one structure, which begins with its size.
#define KERNMARK_PARAMETERS(type) \
  type { .structSize = type##_STRUCT_SIZE }

namespace kernmark {
namespace {

// Of the GPU's system clock, which makes about 20 us. An A100 cannot count nanoseconds instead.
constexpr std::uint64_t kIntervalCycles = 32'000;
constexpr std::int64_t kLongestIntervalNs = 1'000'000;
constexpr std::chrono::microseconds kShortestInterval{15};
// It is pinned memory of the host. A sample takes 10 to 30 kB of it on an H200.
constexpr std::size_t kBufferBytes = std::size_t{128} << 20U;

// For each Counter, the metrics that can give it. Not every GPU can take the first in one pass with the rest.
const std::array<std::vector<const char*>, kCounters> kMetrics{{
    {"dram__bytes_read.sum", "dramc__read_bytes.sum"},
    {"dram__bytes_write.sum", "dramc__write_bytes.sum"},
    {"sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
     "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed"},
    {"sm__inst_executed.avg.pct_of_peak_sustained_elapsed",
     "sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed"},
    {"gpc__cycles_elapsed.avg"},
}};

recording::Cupti cupti_at(const std::string& path) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto init = reinterpret_cast<int (*)(unsigned)>(driver ? dlsym(driver, "cuInit") : nullptr);
  if (!init || init(0) != 0)
    throw std::runtime_error("one of the job's GPUs is on another host, or is a MIG instance");
  const std::optional<recording::Cupti> cupti = recording::Cupti::load(path);
  if (!cupti || !dlsym(cupti->handle, "cuptiPmSamplingEnable"))
    throw std::runtime_error(path +
                             " has no PM sampling; name a CUPTI of CUDA 12.6 or later in KERNMARK_CUPTI");
  return *cupti;
}

}  // namespace

class PmSampling::Session {
 public:
  explicit Session(const std::string& cupti_path) : cupti_(cupti_at(cupti_path)) {
    call("cuptiProfilerInitialize", KERNMARK_PARAMETERS(CUpti_Profiler_Initialize_Params));
    chip_ = call("cuptiDeviceGetChipName", KERNMARK_PARAMETERS(CUpti_Device_GetChipName_Params)).pChipName;
    auto available = call("cuptiPmSamplingGetCounterAvailability",
                          KERNMARK_PARAMETERS(CUpti_PmSampling_GetCounterAvailability_Params));
    availability_.resize(available.counterAvailabilityImageSize);
    available.pCounterAvailabilityImage = availability_.data();
    call("cuptiPmSamplingGetCounterAvailability", available);
    for (const std::vector<const char*>& choices : kMetrics) {
      if (std::ranges::none_of(choices, [&](const char* metric) { return add_metric(metric); }))
        throw std::runtime_error(chip_ + " cannot sample " + choices[0] + " together with the others");
    }
    enable();
  }

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { disable(); }

  std::vector<CounterSample> sample_for(std::chrono::milliseconds time) {
    // CUPTI drops the samples that the image has no room for. Clearing a large one takes long.
    clear_image(static_cast<std::uint32_t>((time + std::chrono::milliseconds(2)) / kShortestInterval));
    call("cuptiPmSamplingStart", with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_Start_Params)));
    std::this_thread::sleep_for(time);
    call("cuptiPmSamplingStop", with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_Stop_Params)));
    auto decoding = with_image(with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_DecodeData_Params)));
    const CUptiResult result = try_call("cuptiPmSamplingDecodeData", decoding);
    if (decoding.overflow != 0) {
      // This process has slept too long. Sampling does not start again until it is enabled anew.
      disable();
      enable();
      return {};
    }
    check("cuptiPmSamplingDecodeData", result);
    std::vector<CounterSample> samples = evaluate();
    // The first one counts from the end of the burst before.
    if (!samples.empty()) samples.erase(samples.begin());
    std::erase_if(samples, [](const CounterSample& sample) {
      return sample.end <= sample.start || sample.end - sample.start > kLongestIntervalNs;
    });
    return samples;
  }

 private:
  template <class Parameters>
  CUptiResult try_call(const char* symbol, Parameters& parameters) const {
    const auto function = reinterpret_cast<CUptiResult (*)(Parameters*)>(dlsym(cupti_.handle, symbol));
    return function ? function(&parameters) : CUPTI_ERROR_NOT_SUPPORTED;
  }

  template <class Parameters>
  Parameters call(const char* symbol, Parameters parameters) const {
    check(symbol, try_call(symbol, parameters));
    return parameters;
  }

  void check(const std::string& symbol, CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) throw std::runtime_error(kCountersNeedPrivilege);
    throw std::runtime_error(symbol + " gave " + cupti_.name_of(result) + ". " + kCountersMayBeTaken);
  }

  template <class Parameters>
  Parameters with_object(Parameters parameters) const {
    parameters.pPmSamplingObject = object_;
    return parameters;
  }

  template <class Parameters>
  Parameters with_image(Parameters parameters) {
    parameters.pCounterDataImage = image_.data();
    parameters.counterDataImageSize = image_.size();
    return parameters;
  }

  // False if the GPU lacks it, or would need a second pass. CUPTI's host object cannot drop a metric again.
  bool add_metric(const char* metric) {
    std::vector<const char*> metrics = metrics_;
    metrics.push_back(metric);
    auto starting = KERNMARK_PARAMETERS(CUpti_Profiler_Host_Initialize_Params);
    starting.profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING;
    starting.pChipName = chip_.c_str();
    starting.pCounterAvailabilityImage = availability_.data();
    CUpti_Profiler_Host_Object* host = call("cuptiProfilerHostInitialize", starting).pHostObject;
    auto adding = KERNMARK_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params);
    adding.pHostObject = host;
    adding.ppMetricNames = metrics.data();
    adding.numMetrics = metrics.size();
    if (try_call("cuptiProfilerHostConfigAddMetrics", adding) != CUPTI_SUCCESS) return false;
    std::vector<std::uint8_t> config = config_of(host);
    auto counting = KERNMARK_PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params);
    counting.configImageSize = config.size();
    counting.pConfigImage = config.data();
    if (call("cuptiProfilerHostGetNumOfPasses", counting).numOfPasses != 1) return false;
    host_ = host;
    config_ = std::move(config);
    metrics_ = std::move(metrics);
    return true;
  }

  std::vector<std::uint8_t> config_of(CUpti_Profiler_Host_Object* host) const {
    auto sizing = KERNMARK_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params);
    sizing.pHostObject = host;
    std::vector<std::uint8_t> config(call("cuptiProfilerHostGetConfigImageSize", sizing).configImageSize);
    auto getting = KERNMARK_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params);
    getting.pHostObject = host;
    getting.configImageSize = config.size();
    getting.pConfigImage = config.data();
    call("cuptiProfilerHostGetConfigImage", getting);
    return config;
  }

  void enable() {
    object_ =
        call("cuptiPmSamplingEnable", KERNMARK_PARAMETERS(CUpti_PmSampling_Enable_Params)).pPmSamplingObject;
    auto setting = with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_SetConfig_Params));
    setting.configSize = config_.size();
    setting.pConfig = config_.data();
    setting.hardwareBufferSize = kBufferBytes;
    setting.samplingInterval = kIntervalCycles;
    setting.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
    call("cuptiPmSamplingSetConfig", setting);
  }

  void clear_image(std::uint32_t samples) {
    auto sizing = with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_GetCounterDataSize_Params));
    sizing.pMetricNames = metrics_.data();
    sizing.numMetrics = metrics_.size();
    sizing.maxSamples = samples;
    image_.resize(call("cuptiPmSamplingGetCounterDataSize", sizing).counterDataSize);
    auto clearing = with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize_Params));
    clearing.counterDataSize = image_.size();
    clearing.pCounterData = image_.data();
    call("cuptiPmSamplingCounterDataImageInitialize", clearing);
  }

  void disable() {
    auto parameters = with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_Disable_Params));
    if (std::exchange(object_, nullptr)) try_call("cuptiPmSamplingDisable", parameters);
  }

  std::vector<CounterSample> evaluate() {
    std::vector<CounterSample> samples;
    const std::size_t count =
        call("cuptiPmSamplingGetCounterDataInfo",
             with_image(KERNMARK_PARAMETERS(CUpti_PmSampling_GetCounterDataInfo_Params)))
            .numCompletedSamples;
    auto timing =
        with_image(with_object(KERNMARK_PARAMETERS(CUpti_PmSampling_CounterData_GetSampleInfo_Params)));
    PerCounter<double> values{};
    auto evaluating = with_image(KERNMARK_PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params));
    evaluating.pHostObject = host_;
    evaluating.ppMetricNames = metrics_.data();
    evaluating.numMetrics = metrics_.size();
    evaluating.pMetricValues = values.data();
    for (std::size_t index = 0; index < count; ++index) {
      timing.sampleIndex = evaluating.rangeIndex = index;
      const auto times = call("cuptiPmSamplingCounterDataGetSampleInfo", timing);
      call("cuptiProfilerHostEvaluateToGpuValues", evaluating);
      CounterSample& sample = samples.emplace_back(CounterSample{
          static_cast<std::int64_t>(times.startTimestamp), static_cast<std::int64_t>(times.endTimestamp)});
      for (const Counter unit : kUnitCounters)
        values.of(unit) *= static_cast<double>(sample.end - sample.start) / 100;
      std::ranges::transform(values, sample.counts.begin(), [](double value) {
        return value > 0 && value < 1e12 ? std::llround(value) : 0;
      });
    }
    return samples;
  }

  const recording::Cupti cupti_;
  std::string chip_;
  std::vector<std::uint8_t> availability_;
  std::vector<const char*> metrics_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<std::uint8_t> config_;
  CUpti_PmSampling_Object* object_ = nullptr;
  std::vector<std::uint8_t> image_;
};

PmSampling::PmSampling(const std::string& cupti_path) : session_(std::make_unique<Session>(cupti_path)) {}
PmSampling::~PmSampling() = default;

std::vector<CounterSample> PmSampling::sample_for(std::chrono::milliseconds time) {
  return session_->sample_for(time);
}

}  // namespace kernmark
