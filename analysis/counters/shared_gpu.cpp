#include "analysis/counters/shared_gpu.hpp"

#include <algorithm>

namespace kernmark {
namespace {

// nsys samples without a pause.
constexpr std::ptrdiff_t kMostSamplesOfBurst = 2000;
constexpr double kShareOfOthers = 0.05;

}  // namespace

void BusyTime::add(Time start, Time end) {
  if (stretches_.empty()) return stretches_.push_back({start, end, 0});
  Stretch& last = stretches_.back();
  if (start > last.end) return stretches_.push_back({start, end, last.busy_before + last.end - last.start});
  last.end = std::max(last.end, end);
}

Time BusyTime::before(Time time) const {
  const auto next = std::ranges::upper_bound(stretches_, time, {}, &Stretch::start);
  if (next == stretches_.begin()) return 0;
  const Stretch& last = *(next - 1);
  return last.busy_before + std::min(time, last.end) - last.start;
}

bool remove_bursts_of_others(std::vector<CounterSample>& samples, const BusyTime& busy) {
  std::vector<CounterSample> kept;
  for (auto first = samples.begin(), last = first; first != samples.end(); first = last) {
    double activity = 0;
    double without_launch = 0;
    do {
      const auto active = static_cast<double>(last->counts.of(Counter::sm_active_ns));
      activity += active;
      without_launch += std::max(0.0, active - static_cast<double>(busy.between(last->start, last->end)));
    } while (++last != samples.end() && last - first < kMostSamplesOfBurst && last->start == (last - 1)->end);
    if (without_launch <= kShareOfOthers * activity) kept.insert(kept.end(), first, last);
  }
  samples.swap(kept);
  return samples.size() < kept.size();
}

}  // namespace kernmark
