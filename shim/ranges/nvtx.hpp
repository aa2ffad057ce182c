#pragma once

#include "ranges/range_stack.hpp"

namespace kernmark {

// Starts NVTX, which may load the tool's library: hold no lock. Tells whether a tool listens.
bool start_nvtx();

// Does nothing unless a tool listens.
class NvtxSink {
 public:
  void push(const Range& range);
  static void pop();

 private:
  const Text* coloured_phase_ = nullptr;
  std::uint32_t phase_rgb_ = 0;
};

}  // namespace kernmark
