// What a hinted step's ranges cost under a profiler, beside the same ranges pushed by hand. It launches
// nothing, so it needs no GPU.
#include <kernmark/kernmark.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>

#include "step.hpp"

namespace {

using namespace bench;

constexpr int kRounds = 1000;
// Stands for the interpreter and the driver, which push the profiler out of the caches between two sites.
constexpr std::size_t kEvictedBytes = 2 << 20;

const kernmark_program* load(const km::Program& program) {
  const auto file = std::filesystem::temp_directory_path() / ("hinted_step." + std::to_string(getpid()));
  if (km::save({{program}}, file)) return nullptr;
  const kernmark_program* found = kernmark_program_find(program.name.c_str(), nullptr, file.c_str());
  std::filesystem::remove(file);
  return found;
}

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

}  // namespace

int main() {
  km::Program program = step_of(12);
  program.hinted = true;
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
