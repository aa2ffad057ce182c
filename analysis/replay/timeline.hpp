#pragma once

#include "analysis/counters/kernel_rates.hpp"
#include "analysis/replay/step_model.hpp"

namespace kernmark {

// One step of median length, as it was recorded. Times count from its start on the GPU.
struct Timeline {
  struct Span {
    Time start;
    Time end;
    std::string_view kind;  // one of kUseNames; for the host, also "launch" or "back_pressure"
    Where where;
    std::uint32_t stream = 0;
    Measured measured;
  };

  static Timeline of(const StepModel& model, const KernelRates& rates);

  std::uint64_t step = 0;
  Time ns = 0;
  std::vector<Span> gpu;
  std::vector<Span> gaps;
  // Meanwhile. The host may be launching a later step.
  std::vector<Span> host;
};

}  // namespace kernmark
