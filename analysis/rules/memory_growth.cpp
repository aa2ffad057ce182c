// The tensors of a line pile up from step to step. Its fix saves no time, but lets a long job finish.
#include <fmt/format.h>

#include "analysis/memory/out_of_memory.hpp"
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {

void memory_growth(const GpuMemory& memory, Findings& findings) {
  const std::vector<MemoryGrowth> leaks = memory.leaks();
  if (leaks.empty()) return;
  const std::string when = memory.has_run_out()
                               ? "has filled the GPU"
                               : fmt::format("would fill the GPU after about {} more",
                                             memory.headroom().value_or(0) / memory.leaked_per_round());
  const auto [advice, code] = remedy_for_leak(memory);
  findings.push_back({"memory_growth",
                      0,
                      {},
                      {{memory.where(leaks[0].site), Cost{}}},
                      fmt::format("Memory grows by {}, and {}.", leak_rate_text(memory), when),
                      {advice, code}});
}

}  // namespace kernmark::rules
