#pragma once

#include "analysis/attribution/launch_table.hpp"
#include "analysis/counters/measured.hpp"

namespace kernmark {

// The most that a device can do in a second. A rate that is not known is 0.
struct Peaks {
  std::array<double, kDataTypeNames.size()> flops{};
  std::array<double, kDataTypeNames.size()> flops_per_cycle{};
  double bytes = 0;
  bool has_pcie_5 = false;
  double clock_hz = 0;  // the highest
  std::string device;   // in words; empty if the trace does not say

  // At the device's highest clock, which it may not hold under load. The `given` rates come first.
  static Peaks of(const Process& process, std::uint32_t device, const Peaks& given);
  // Takes a value of --peak, such as "bfloat16=800e12" or "memory=3e12". False if it is none.
  bool set(std::string_view setting);

  // Where the trace lacks the clock, the flops are those at one that all listed devices reach.
  Peaks at_least() const;

  double flops_of(DataType dtype) const { return flops.at(static_cast<std::size_t>(dtype)); }
  // The highest clock over the measured one.
  double slowdown_of(const Measured& measured) const;
  // The roofline: the longer of the times for the arithmetic and for the memory traffic. It is 0 where a peak
  // that it needs is not known.
  double least_ns(const Work& work, const Operands& operands) const;
  // The same with the measured traffic and at the measured clock. With no flops, the arithmetic takes as long
  // as its busiest unit was active.
  double least_ns(double flops, const Operands& operands, const Measured& measured) const;
};

}  // namespace kernmark
