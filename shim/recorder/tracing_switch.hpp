#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "shim/cupti/library.hpp"

namespace kernmark::recording {

// Decides when CUPTI traces kernels, copies and memsets. That is during the periods, with three exceptions:
// - A call that began in a period is traced to its end, so that its work is not lost.
// - An untraced launch of a graph overwrites the end times of its last traced launch, unless CUPTI has read
//   them by then. So each graph of a period is traced once more, and those records are discarded.
// - CUPTI takes a sixth longer to launch a graph while it traces copies and memsets, even if the graph has
//   none. So they are off from the launch of a large graph of kernels until a call that may make one.
class TracingSwitch {
 public:
  explicit TracingSwitch(const Cupti& cupti) : cupti_(cupti) {}

  CUptiResult begin_recording();
  void end_recording();
  // For good, whatever calls are going on.
  void turn_off();

  struct Call {
    std::uint32_t correlation;
    const void* graph;  // the executable, if it launches one
    bool may_transfer;
  };
  enum class Treatment : std::uint8_t { untraced, discarded, recorded };
  // Unless the call is `untraced`, `end_call` must follow.
  Treatment begin_call(const Call& call);
  void end_call(const Call& call);

  // The correlation ids of calls that belong to no period. Every id up to the next period's is meant too.
  std::vector<std::uint32_t> take_paused_calls();

 private:
  CUptiResult trace_kernels(bool is_wanted);
  CUptiResult trace_transfers(bool is_wanted);
  void stop_if_unused();

  const Cupti cupti_;
  // Nothing is traced, and the writer has been told of the pause.
  std::atomic<bool> is_idle_{true};
  std::recursive_mutex mutex_;  // CUPTI may call the driver, and so call back
  bool is_recording_ = false;
  bool traces_kernels_ = false;
  bool traces_transfers_ = false;
  int traced_calls_ = 0;
  int calls_with_transfers_ = 0;
  std::set<const void*> recorded_graphs_;
  std::vector<std::uint32_t> paused_calls_;
};

}  // namespace kernmark::recording
