#pragma once

#include "analysis/trace/records.hpp"
#include "core/formats/gpu_samples.hpp"

namespace kernmark {

struct Counts : PerCounter<double> {
  void add(const Counts& other, double times = 1) {
    for (std::size_t counter = 0; counter < kCounters; ++counter) (*this)[counter] += times * other[counter];
  }
  double dram_bytes() const { return of(Counter::dram_read_bytes) + of(Counter::dram_write_bytes); }
};

// What the counters say of some launches.
struct Measured {
  Time ns = 0;  // of those launches that they say anything of
  std::uint64_t launches = 0;
  Counts sums{};
  Counts errors{};
  // Of launches that were sampled, but beside others, so that their share cannot be told.
  Time overlapped_ns = 0;

  void add(const Measured& other) {
    ns += other.ns;
    launches += other.launches;
    sums.add(other.sums);
    errors.add(other.errors);
    overlapped_ns += other.overlapped_ns;
  }
  // Whether it can stand for launches that take that long in all.
  bool covers(Time whole_ns) const { return ns > 0 && 5 * ns >= 4 * whole_ns; }
  double per_ns(Counter counter) const { return sums.of(counter) / static_cast<double>(ns); }
};

}  // namespace kernmark
