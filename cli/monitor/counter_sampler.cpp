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

// Its decoded samples take about 100 MB.
constexpr milliseconds kBurst = 30ms;
constexpr milliseconds kGlance = 1ms;
constexpr milliseconds kBetweenGlances = 10ms;
// Set-up uses the GPU now and then, and steps use it all the time.
constexpr int kBusyGlancesInRow = 2;
// After so many bursts the rests double, until the GPU has been idle for about a second.
constexpr int kBurstsInRow = 30;
constexpr int kIdleGlances = 50;
constexpr milliseconds kFirstRest = 500ms;
constexpr milliseconds kLongestRest = 1h;
constexpr int kMostBursts = 1000;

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
    bool is_still_busy = false;
    for (int bursts = 0; bursts < kMostBursts && (is_still_busy || wait_until_busy()); ++bursts) {
      const std::vector<CounterSample> samples = sampling_.sample_for(kBurst);
      const bool rests = ++bursts_in_row_ >= kBurstsInRow;
      rest_ = rests ? std::clamp(2 * rest_, kFirstRest, kLongestRest) : 0ms;
      if (!file_.write(samples) || !goes_on_after(rest_)) return;
      is_still_busy = !rests && is_busy_in(samples);
    }
  }

 private:
  static bool is_busy_in(const std::vector<CounterSample>& samples) {
    return std::ranges::any_of(
        samples, [](const CounterSample& each) { return each.counts.of(Counter::sm_active_ns) > 0; });
  }

  bool wait_until_busy() {
    for (int busy = 0, idle = 0; goes_on_after(kBetweenGlances);) {
      busy = is_busy_in(sampling_.sample_for(kGlance)) ? busy + 1 : 0;
      if (busy == kBusyGlancesInRow) return true;
      if (busy == 0 && ++idle == kIdleGlances) bursts_in_row_ = 0;
    }
    return false;
  }

  PmSampling sampling_;
  SamplesFile file_;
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
