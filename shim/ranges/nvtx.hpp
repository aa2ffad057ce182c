#pragma once

#include <string>

#include "ranges/marks.hpp"
#include "ranges/range_stack.hpp"

namespace kernmark {

// Starts NVTX, which may load the tool's library: hold no lock. Tells whether a tool listens.
// Source lines are optional because Nsight 2025.3 can hang on the tooltip of a range that has one.
bool start_nvtx(bool with_sources);

// Gives the profiler a text that no event refers to. It is in the trace whenever collection starts.
void publish_text(const std::string& text);
void emit_mark(Mark mark, std::uint64_t payload);

// Like the functions above, this does nothing unless a tool listens.
class NvtxSink {
 public:
  void push(const Range& range);
  static void pop();

 private:
  const Text* coloured_phase_ = nullptr;
  std::uint32_t phase_rgb_ = 0;
};

}  // namespace kernmark
