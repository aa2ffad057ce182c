#pragma once

#include <functional>
#include <map>

#include "analysis/account/idle_causes.hpp"
#include "analysis/account/peaks.hpp"
#include "analysis/account/profiling_cost.hpp"
#include "analysis/counters/kernel_rates.hpp"

namespace kernmark {

struct Stall {
  std::uint64_t step = 0;
  Time ns = 0;       // the whole step's
  double share = 0;  // of its process's run
  // What most of it went into. Where the GPU waited for the host, the place is that of the launch before.
  Use use = Use::compute;
  Where where;
};

// By the kind of step.
struct Accounts {
  std::map<std::uint16_t, std::map<std::uint32_t, Account>> by_kind;  // and then by device
  std::map<std::uint16_t, std::vector<Stall>> stalls;
  ProfilingCost profiling;
};

// It is told of each launch in order of their start, with the causes of its device's gap before it.
using LaunchObserver = std::function<void(const Launch&, Use, std::span<const IdleCauses::Part> gap)>;

// Gives every moment of the chosen steps to one use, on each device that the process has used in them.
Accounts account_for(const Tables& tables, const Peaks& given, const KernelRates& rates,
                     const LaunchObserver& observer);

}  // namespace kernmark
