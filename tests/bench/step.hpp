// A training step for the benchmarks, and its ranges pushed by hand.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <kernmark/map_writer.hpp>
#include <string>
#include <vector>

namespace bench {

namespace km = kernmark::map_writer;

// Shaped like the step of pytorch_step.py, where a block has 14 sites. Equal blocks share their kernels.
inline km::Program step_of(int blocks, const std::string& name = "step") {
  const std::vector<std::vector<std::string>> passes{
      {"norm", "mlp.0", "mlp.1", "mlp.2"},
      {"mlp.2", "mlp.2", "mlp.2", "mlp.1", "mlp.0", "mlp.0", "mlp.0", "norm", "norm", "norm"}};
  km::Program program{.name = name, .phase = "train"};
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    for (int block = 0; block < blocks; ++block) {
      for (std::size_t site = 0; site < passes[pass].size(); ++site) {
        program.launches.push_back({"triton_poi_fused_" + name + std::to_string(pass * 100 + site),
                                    {"layers." + std::to_string(block), passes[pass][site]},
                                    {"buf" + std::to_string(program.launches.size())},
                                    {"add", "mul"},
                                    "model.py:" + std::to_string(site + 10)});
      }
    }
  }
  return program;
}

// All but the calls to NVTX is worked out beforehand.
class ByHand {
 public:
  explicit ByHand(const km::Program& program) {
    std::vector<std::string> open;
    for (const km::Site& site : program.launches) {
      const std::vector<std::string> next{program.name, program.phase, site.scope[0], site.scope[1],
                                          site.buffers[0] + " = add mul"};
      const auto kept = std::ranges::mismatch(open, next).in1 - open.begin();
      Change& change = changes_.emplace_back(Change{std::ssize(open) - kept});
      for (auto depth = kept; depth < kDepth; ++depth) change.pushes.push_back(range(next[depth], depth));
      open = next;
    }
  }

  void begin_site(unsigned index) const {
    pop(changes_[index].pops);
    for (const auto& attributes : changes_[index].pushes) nvtxDomainRangePushEx(domain_, &attributes);
  }
  void end_program() const { pop(kDepth); }

 private:
  static constexpr std::ptrdiff_t kDepth = 5;
  struct Change {
    std::ptrdiff_t pops;
    std::vector<nvtxEventAttributes_t> pushes;
  };

  nvtxEventAttributes_t range(const std::string& text, std::ptrdiff_t depth) const {
    return {.version = NVTX_VERSION,
            .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
            .category = static_cast<std::uint32_t>(depth < 3 ? depth + 1 : depth),
            .colorType = NVTX_COLOR_ARGB,
            .color = 0xff336699,
            .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
            .message = {.registered = nvtxDomainRegisterStringA(domain_, text.c_str())}};
  }
  void pop(std::ptrdiff_t count) const {
    for (; count > 0; --count) nvtxDomainRangePop(domain_);
  }

  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("by hand");
  std::vector<Change> changes_;
};

inline double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace bench
