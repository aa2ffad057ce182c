#include "analysis/counters/alignment.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace kernmark {
namespace {

using Burst = std::span<CounterSample>;

constexpr std::ptrdiff_t kMostSamplesOfBurst = 10'000;
// An offset shows within about half a sample of the true one.
constexpr Time kCoarseStepNs = 8000;
constexpr Time kFineStepNs = 500;
constexpr double kShareOfOthers = 0.05;

Time activity_without_launch(Burst burst, const BusyTime& busy, Time offset) {
  BusyTime::Cursor cursor(busy, burst.front().start + offset);
  Time sum = 0;
  for (const CounterSample& sample : burst) {
    const Time before = cursor.before(sample.start + offset);
    const Time room = cursor.before(sample.end + offset) - before;
    sum += std::max<Time>(0, static_cast<Time>(sample.counts.of(Counter::sm_active_ns)) - room);
  }
  return sum;
}

// Of equally good ones, the nearest.
Time best_offset_around(Burst burst, const BusyTime& busy, Time middle, Time radius, Time step) {
  std::pair best(activity_without_launch(burst, busy, middle), middle);
  for (Time distance = step; distance <= radius; distance += step) {
    for (const Time offset : {middle - distance, middle + distance}) {
      if (const Time left = activity_without_launch(burst, busy, offset); left < best.first)
        best = {left, offset};
    }
  }
  return best.second;
}

}  // namespace

void BusyTime::add(Time start, Time end) {
  if (stretches_.empty()) return stretches_.push_back({start, end, 0});
  Stretch& last = stretches_.back();
  if (start > last.end) return stretches_.push_back({start, end, last.busy_before + last.end - last.start});
  last.end = std::max(last.end, end);
}

BusyTime::Cursor::Cursor(const BusyTime& busy, Time from)
    : busy_(busy),
      next_(std::ranges::upper_bound(busy.stretches_, from, {}, &Stretch::start) - busy.stretches_.begin()) {}

Time BusyTime::Cursor::before(Time time) {
  const std::vector<Stretch>& stretches = busy_.stretches_;
  while (next_ < stretches.size() && stretches[next_].start <= time) ++next_;
  if (next_ == 0) return 0;
  const Stretch& last = stretches[next_ - 1];
  return last.busy_before + std::min(time, last.end) - last.start;
}

bool align(std::vector<CounterSample>& samples, const BusyTime& busy, Time largest_offset) {
  std::vector<CounterSample> kept;
  for (auto first = samples.begin(); first != samples.end();) {
    auto last = first + 1;
    while (last != samples.end() && last - first < kMostSamplesOfBurst &&
           last->start - (last - 1)->end < kLargestClockOffsetNs)
      ++last;
    const Burst burst(std::exchange(first, last), last);
    const Time coarse = best_offset_around(burst, busy, 0, largest_offset, kCoarseStepNs);
    const Time offset =
        best_offset_around(burst, busy, coarse, std::min(largest_offset, kCoarseStepNs), kFineStepNs);
    double activity = 0;
    for (const CounterSample& sample : burst)
      activity += static_cast<double>(sample.counts.of(Counter::sm_active_ns));
    if (static_cast<double>(activity_without_launch(burst, busy, offset)) > kShareOfOthers * activity)
      continue;
    for (CounterSample sample : burst) {
      sample.start += offset;
      sample.end += offset;
      if (kept.empty() || sample.start >= kept.back().end) kept.push_back(sample);
    }
  }
  const bool has_all = 10 * kept.size() >= 9 * samples.size();
  samples = std::move(kept);
  return has_all;
}

}  // namespace kernmark
