#pragma once

#include "core/formats/gpu.hpp"
#include "core/formats/workload.hpp"

namespace kernmark {

// Products that share their rates. Those of one architecture can differ fourfold.
struct DeviceModel {
  std::uint64_t capability;
  std::string_view names;  // separated by "|"; the device's name must have one of them as whole words
  // Operations in one cycle of one multiprocessor, in the order of DataType; 0 where none is published. They
  // are dense, use tensor cores where there are any for the type, and accumulate in float32, as frameworks
  // do.
  std::array<double, kDataTypeNames.size()> per_cycle;
  // Where it does not follow from the clock and the width of the bus that the driver reports.
  double memory_bytes_per_second = 0;
};

// Null for a device that is not listed.
const DeviceModel* model_of(const Gpu& gpu);

}  // namespace kernmark
