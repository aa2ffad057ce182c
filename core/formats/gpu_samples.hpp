// What is sampled of a whole GPU, from outside the profiled process. docs/internals/counters.md gives the
// method.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernmark {

// Each adds up over time. A unit's nanoseconds are the mean over all multiprocessors of how long it was busy.
enum class Counter : std::uint8_t {
  dram_read_bytes,
  dram_write_bytes,
  sm_active_ns,
  tensor_active_ns,
  issue_active_ns,
  cycles
};
inline constexpr std::size_t kCounters = static_cast<std::size_t>(Counter::cycles) + 1;
// Those that count a unit's nanoseconds.
inline constexpr std::array kUnitCounters{Counter::sm_active_ns, Counter::tensor_active_ns,
                                          Counter::issue_active_ns};

template <class Number>
struct PerCounter : std::array<Number, kCounters> {
  Number& of(Counter counter) { return this->at(static_cast<std::size_t>(counter)); }
  Number of(Counter counter) const { return this->at(static_cast<std::size_t>(counter)); }
};

struct CounterSample {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::uint64_t device = 0;
  PerCounter<std::uint64_t> counts{};

  std::int64_t key() const { return start; }
};

struct ClockSample {
  std::int64_t time = 0;
  std::uint64_t device = 0;
  std::uint64_t sm_mhz = 0;
  std::uint64_t memory_mhz = 0;
  std::uint64_t milliwatts = 0;
  std::uint64_t reasons = 0;  // NVML's bits for why the clock is low
};

// Files of this kind have the format of a recording, and only these samples.
inline constexpr std::string_view kGpuSamplesExtension = ".kmgpu";
// Stands in the place of a rank in the names of those that `kernmark record` writes.
inline constexpr std::string_view kOwnerOfRecords = "record";

}  // namespace kernmark
