#pragma once

#include "recorder/clock.hpp"
#include "recorder/format.hpp"

namespace kernmark::recording {

struct GpuOperation {
  NameKind kind;
  const char* kernel;
  std::uint8_t direction;  // of a copy
  Time start;
  Time end;
  std::uint64_t graph_node;
  std::uint32_t correlation;
  std::uint32_t device;
  std::uint32_t stream;

  bool is_finished() const { return start > 0 && end >= start; }
};

}  // namespace kernmark::recording
