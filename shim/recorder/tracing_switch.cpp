#include "shim/recorder/tracing_switch.hpp"

#include <utility>

namespace kernmark::recording {

CUptiResult TracingSwitch::trace_kernels(bool is_wanted) {
  if (std::exchange(traces_kernels_, is_wanted) == is_wanted) return CUPTI_SUCCESS;
  return (is_wanted ? cupti_.enable : cupti_.disable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

CUptiResult TracingSwitch::trace_transfers(bool is_wanted) {
  CUptiResult result = CUPTI_SUCCESS;
  if (std::exchange(traces_transfers_, is_wanted) == is_wanted) return result;
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
    if (result == CUPTI_SUCCESS) result = (is_wanted ? cupti_.enable : cupti_.disable)(kind);
  }
  return result;
}

void TracingSwitch::stop_if_unused() {
  if (is_recording_ || traced_calls_ > 0) return;
  trace_kernels(false);
  trace_transfers(false);
}

CUptiResult TracingSwitch::begin_recording() {
  const std::lock_guard lock(mutex_);
  is_recording_ = true;
  is_idle_ = false;
  const CUptiResult result = trace_kernels(true);
  return result == CUPTI_SUCCESS ? trace_transfers(true) : result;
}

void TracingSwitch::end_recording() {
  const std::lock_guard lock(mutex_);
  is_recording_ = false;
  stop_if_unused();
}

void TracingSwitch::turn_off() {
  const std::lock_guard lock(mutex_);
  is_recording_ = false;
  recorded_graphs_.clear();
  trace_kernels(false);
  trace_transfers(false);
}

TracingSwitch::Treatment TracingSwitch::begin_call(const Call& call) {
  if (!call.graph && is_idle_.load(std::memory_order_relaxed)) return Treatment::untraced;
  const std::lock_guard lock(mutex_);
  if (is_recording_) {
    if (call.graph) recorded_graphs_.insert(call.graph);
  } else {
    const bool is_traced_once_more = recorded_graphs_.erase(call.graph) > 0;
    if (!is_idle_.exchange(!traces_kernels_ && !is_traced_once_more) || is_traced_once_more)
      paused_calls_.push_back(call.correlation);
    if (!is_traced_once_more) return Treatment::untraced;
  }
  ++traced_calls_;
  trace_kernels(true);
  if (call.may_transfer) ++calls_with_transfers_;
  if (call.may_transfer || call.graph) trace_transfers(calls_with_transfers_ > 0);
  return is_recording_ ? Treatment::recorded : Treatment::discarded;
}

void TracingSwitch::end_call(const Call& call) {
  const std::lock_guard lock(mutex_);
  --traced_calls_;
  if (call.may_transfer) --calls_with_transfers_;
  stop_if_unused();
}

std::vector<std::uint32_t> TracingSwitch::take_paused_calls() {
  const std::lock_guard lock(mutex_);
  return std::exchange(paused_calls_, {});
}

}  // namespace kernmark::recording
