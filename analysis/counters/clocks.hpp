#pragma once

#include "core/formats/gpu_samples.hpp"

namespace kernmark {

// NVML's reasons for a low clock, by what a user can do about them.
struct ThrottleReason {
  std::uint64_t bits;
  std::string_view key;
  std::string_view words;  // it completes "throttled by ..."
};
inline constexpr std::array<ThrottleReason, 4> kThrottleReasons{{
    {0x4, "power_cap", "its power cap"},
    {0x20 | 0x40, "heat", "heat"},
    {0x8 | 0x80, "hardware_slowdown", "a hardware slowdown, as from its power supply"},
    {0x2 | 0x10, "setting", "a setting of its clocks"},
}};

// Sums over clock samples.
struct Clocks {
  void add(const ClockSample& sample);

  double sm_hz() const { return 1e6 * sm_mhz / samples; }
  double memory_hz() const { return 1e6 * memory_mhz / samples; }
  double watts() const { return milliwatts / 1000 / samples; }
  // The commonest, or null.
  const ThrottleReason* main_reason() const;
  double share_of(const ThrottleReason& reason) const;

  double samples = 0;
  double sm_mhz = 0;
  double memory_mhz = 0;
  double milliwatts = 0;
  std::array<double, kThrottleReasons.size()> throttled{};
};

}  // namespace kernmark
