// The stand-in CUPTI's PM sampling. Its GPU is always busy, with work that no recorder sees, and cannot take
// the first metric of the tensor cores in one pass. It drops the samples that an image has no room for.
// KERNMARK_TEST_COUNTERS makes it "forbidden" or "taken", or its buffer "overflows" in the first long burst,
// after which it must be enabled anew.
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::uint64_t kIntervalNs = 20'000;

bool needs_two_passes = false;
bool has_overflowed = false;
std::uint64_t started_at = 0;
std::uint64_t stopped_at = 0;
std::uint64_t image_samples = 0;

bool is_set_to(std::string_view word) {
  const char* setting = std::getenv("KERNMARK_TEST_COUNTERS");
  return setting && setting == word;
}

std::uint64_t time_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <class Field, class Value>
CUptiResult set(Field& field, Value value) {
  field = value;
  return CUPTI_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) {
  return std::getenv("LD_PRELOAD") || std::getenv("CUDA_INJECTION64_PATH") ? CUPTI_ERROR_UNKNOWN
                                                                           : CUPTI_SUCCESS;
}
CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* given) {
  return set(given->pChipName, "GH100");
}
CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params*) {
  return is_set_to("forbidden") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
         : is_set_to("taken")   ? CUPTI_ERROR_UNKNOWN
                                : CUPTI_SUCCESS;
}
CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* given) {
  return set(needs_two_passes, std::any_of(given->ppMetricNames, given->ppMetricNames + given->numMetrics,
                                           [](std::string_view name) {
                                             return name.starts_with("sm__pipe_tensor_cycles_active.");
                                           }));
}
CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* given) {
  return set(given->numOfPasses, needs_two_passes ? 2 : 1);
}
CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params*) { return set(has_overflowed, false); }
CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* given) {
  return set(given->counterDataSize, given->maxSamples);
}
CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params*) {
  return has_overflowed ? CUPTI_ERROR_UNKNOWN : set(started_at, time_now());
}
CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params*) { return set(stopped_at, time_now()); }
CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params*) {
  return set(image_samples, 0);
}
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* given) {
  const std::uint64_t left = (stopped_at - started_at) / kIntervalNs;
  static int long_bursts = 0;
  has_overflowed = is_set_to("overflows") && left > 1000 && long_bursts++ == 0;
  given->overflow = has_overflowed ? 1 : 0;
  if (has_overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
  return set(image_samples, std::min<std::uint64_t>(left, given->counterDataImageSize));
}
CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* given) {
  return set(given->numCompletedSamples, image_samples);
}
CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* given) {
  given->startTimestamp = started_at + given->sampleIndex * kIntervalNs;
  return set(given->endTimestamp, given->startTimestamp + kIntervalNs);
}
CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* given) {
  for (std::size_t metric = 0; metric < given->numMetrics; ++metric)
    given->pMetricValues[metric] = 10.0 * static_cast<double>(metric + 1);
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
