#include "shim/recorder/process_ranges.hpp"

#include <cstdlib>
#include <utility>

namespace kernmark::recording {
namespace {

constexpr std::size_t kMostTimedSteps = 1000;

}  // namespace

std::uint64_t ProcessRanges::start(std::string text, std::uint64_t step, std::uint32_t period) {
  // Ranges that a program never ends must not use up memory.
  if (open_.size() >= ThreadLog::kDeepestApplicationRange) end(open_.begin()->first, period);
  ++started_;
  const ProcessRange& range = open_[started_] = {started_, std::move(text), now(), step};
  if (period != 0) news_.push_back({period, range});
  return started_;
}

void ProcessRanges::end(std::uint64_t id, std::uint32_t period) {
  const auto ended = open_.extract(id);
  if (!ended) return;
  *ended.mapped().end = now();
  ended.mapped().has_ended = true;
  if (period != 0) return news_.push_back({period, std::move(ended.mapped())});
  static const bool times_steps = std::getenv("KERNMARK_EVERY") != nullptr;
  if (!times_steps || ended.mapped().step == 0) return;
  if (timed_steps_.size() == kMostTimedSteps) timed_steps_.pop_front();
  timed_steps_.push_back(std::move(ended.mapped()));
}

void ProcessRanges::begin_period(std::uint32_t period) {
  for (ProcessRange& step : std::exchange(timed_steps_, {})) news_.push_back({period, std::move(step)});
  for (const auto& [id, range] : open_) news_.push_back({period, range});
}

std::vector<ProcessRange> ProcessRanges::open() const {
  std::vector<ProcessRange> ranges;
  ranges.reserve(open_.size());
  for (const auto& [id, range] : open_) {
    if (range.step == 0) ranges.push_back(range);
  }
  return ranges;
}

std::vector<ProcessRanges::News> ProcessRanges::take_news() { return std::exchange(news_, {}); }

}  // namespace kernmark::recording
