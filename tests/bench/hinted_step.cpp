// What a hinted step's ranges cost under a profiler, beside the same ranges pushed by hand. It launches
// nothing, so it needs no GPU.
#include <kernmark/kernmark.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <kernmark/map_writer.hpp>
#include <string>
#include <vector>

namespace {

namespace km = kernmark::map_writer;

constexpr int kRounds = 1000;
// Stands for the interpreter and the driver, which push the profiler out of the caches between two sites.
constexpr std::size_t kEvictedBytes = 2 << 20;

// Shaped like the step of pytorch_step.py.
km::Program twelve_blocks() {
  const std::vector<std::vector<std::string>> passes{
      {"norm", "mlp.0", "mlp.1", "mlp.2"},
      {"mlp.2", "mlp.2", "mlp.2", "mlp.1", "mlp.0", "mlp.0", "mlp.0", "norm", "norm", "norm"}};
  km::Program program{.name = "step", .phase = "train", .hinted = true};
  for (const auto& modules : passes) {
    for (int block = 0; block < 12; ++block) {
      for (const std::string& module : modules) {
        const std::string buffer = "buf" + std::to_string(program.launches.size());
        program.launches.push_back({"*", {std::to_string(block), module}, {buffer}, {}, "model.py:12"});
      }
    }
  }
  return program;
}

const kernmark_program* load(const km::Program& program) {
  const auto file = std::filesystem::temp_directory_path() / ("hinted_step." + std::to_string(getpid()));
  if (km::save({{program}}, file)) return nullptr;
  const kernmark_program* found = kernmark_program_find(program.name.c_str(), nullptr, file.c_str());
  std::filesystem::remove(file);
  return found;
}

// All but the calls to NVTX is worked out beforehand.
class ByHand {
 public:
  explicit ByHand(const km::Program& program) {
    std::vector<std::string> open;
    for (const km::Site& site : program.launches) {
      const std::vector<std::string> next{program.name, program.phase, site.scope[0], site.scope[1],
                                          site.buffers[0]};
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

template <class Work>
double microseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// The time in the calls before each site and after the last, without that between them.
template <class BeginSite, class End>
double step(std::size_t sites, std::vector<char>& memory, BeginSite begin_site, End end) {
  double total = 0;
  for (unsigned index = 0; index < sites; ++index) {
    total += microseconds([&] { begin_site(index); });
    for (std::size_t at = 0; at < memory.size(); at += 64) ++memory[at];
  }
  return total + microseconds(end);
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() {
  const km::Program program = twelve_blocks();
  const kernmark_program* hinted = load(program);
  if (!hinted) {
    std::fputs("Run it as: LD_PRELOAD=libkernmark.so nsys profile -t nvtx hinted_step\n", stderr);
    return 2;
  }
  const ByHand hand(program);
  const std::size_t sites = program.launches.size();
  const auto hint = [&](unsigned index) {
    if (index == 0) kernmark_program_begin(hinted);
    kernmark_site_begin(index);
  };
  for (const std::size_t bytes : {std::size_t{0}, kEvictedBytes}) {
    std::vector<char> memory(bytes);
    std::vector<double> by_hand;
    std::vector<double> by_shim;
    for (int round = 0; round < kRounds; ++round) {
      const double clock = step(
          sites, memory, [](unsigned) {}, [] {});
      by_hand.push_back(
          step(
              sites, memory, [&](unsigned index) { hand.begin_site(index); }, [&] { hand.end_program(); }) -
          clock);
      by_shim.push_back(step(sites, memory, hint, kernmark_program_end) - clock);
    }
    std::printf("%zu sites, %zu KiB written between them: by hand %.0f us a step, kernmark %.0f us\n", sites,
                bytes >> 10, median(by_hand), median(by_shim));
  }
}
