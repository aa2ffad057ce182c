#include "cli/monitor/counter_sampler.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "analysis/system/progress.hpp"
#include "cli/monitor/pm_sampling.hpp"
#include "cli/monitor/samples_file.hpp"

namespace kernmark {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// Reading a burst takes some five times as long, so most of a run is not sampled.
constexpr milliseconds kLongestBurst = 160ms;
constexpr milliseconds kShortestBurst = 10ms;
constexpr milliseconds kGlance = 1ms;
constexpr milliseconds kBetweenGlances = 10ms;
// Set-up uses the GPU now and then, and steps use it all the time.
constexpr int kBusyGlancesInRow = 2;
// After so many bursts the rests double, until the GPU has been idle for about a second.
constexpr int kBurstsInRow = 6;
constexpr int kIdleGlances = 50;
constexpr milliseconds kFirstRest = 500ms;
constexpr milliseconds kLongestRest = 1h;
constexpr int kMostBursts = 200;

// False if the input has ended meanwhile.
bool goes_on_after(milliseconds time) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, static_cast<int>(time.count())) <= 0;
}

class CounterSampler {
 public:
  CounterSampler(const std::string& uuid, const std::string& cupti, const std::string& stem)
      : sampling_(cupti), file_(stem, {uuid}) {}

  void run() {
    for (int bursts = 0; bursts < kMostBursts && wait_until_busy(); ++bursts) {
      if (!file_.write(sample_for(burst_))) return;
      const bool rests = ++bursts_in_row_ >= kBurstsInRow;
      rest_ = rests ? std::clamp(2 * rest_, kFirstRest, kLongestRest) : 0ms;
      if (!goes_on_after(rest_)) return;
    }
  }

 private:
  // A larger GPU's samples take more of the buffer, and one that has overflowed gives none.
  std::vector<CounterSample> sample_for(milliseconds time) {
    sampling_.start();
    goes_on_after(time);
    std::optional<std::vector<CounterSample>> samples = sampling_.stop();
    if (samples) return std::move(*samples);
    if ((burst_ /= 2) < kShortestBurst)
      throw std::runtime_error("the GPU's buffer for them keeps overflowing");
    return {};
  }

  bool wait_until_busy() {
    const auto is_busy = [](const CounterSample& sample) {
      return sample.counts.of(Counter::sm_active_ns) > 0;
    };
    for (int busy = 0, idle = 0; goes_on_after(kBetweenGlances);) {
      busy = std::ranges::any_of(sample_for(kGlance), is_busy) ? busy + 1 : 0;
      if (busy == kBusyGlancesInRow) return true;
      if (busy == 0 && ++idle == kIdleGlances) bursts_in_row_ = 0;
    }
    return false;
  }

  PmSampling sampling_;
  SamplesFile file_;
  milliseconds burst_ = kLongestBurst;
  milliseconds rest_{};
  int bursts_in_row_ = 0;
};

}  // namespace

bool sample_counters(const std::string& uuid, const std::string& cupti, const std::string& stem) {
  try {
    CounterSampler(uuid, cupti, stem).run();
    return true;
  } catch (const std::runtime_error& error) {
    warn(std::string("the run goes on without counters: ") + error.what());
    return false;
  }
}

}  // namespace kernmark
