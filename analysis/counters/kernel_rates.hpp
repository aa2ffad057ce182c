#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/counters/measured.hpp"
#include "analysis/counters/sampled_gpus.hpp"

namespace kernmark {

// How fast each of a process's kernels makes the counters count. A few sampled launches stand for all that
// are like them.
class KernelRates {
 public:
  KernelRates() = default;
  KernelRates(const Tables& tables, const SampledGpus& gpus);

  bool empty() const { return rates_.empty(); }
  Measured of(const Launch& launch) const;

 private:
  // The device, the kernel, its line, and its matmul's shapes or else a class of durations. Equal layers
  // share these.
  using Likeness = std::tuple<std::uint32_t, const OperationName*, const Text*, const Text*, int>;
  static Likeness likeness_of(const Launch& launch);

  struct Rates {
    Counts per_ns{};
    Counts errors{};
    bool is_overlapped = false;
  };
  boost::unordered_flat_map<Likeness, Rates> rates_;
};

}  // namespace kernmark
