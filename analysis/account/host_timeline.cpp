#include "analysis/account/host_timeline.hpp"

#include <algorithm>

namespace kernmark {

// One thread sleeps in `backward()` while autograd's runs, and that one sleeps, with no line, at other times.
bool HostTimeline::waits_for_other(std::size_t index, std::uint32_t other) const {
  // A few threads take about this many samples during one run of equal ones.
  constexpr std::size_t kNeighbours = 64;
  const HostActivity& sample = ahead_[index];
  if (sample.state != HostState::blocked || sample.thread == other) return false;
  const auto runs_meanwhile = [&](const HostActivity& each) {
    return each.thread == other && each.state != HostState::blocked && each.start < sample.end &&
           each.end > sample.start;
  };
  const auto at = [&](std::size_t position) {
    return ahead_.begin() + static_cast<std::ptrdiff_t>(position);
  };
  return !sample.source || std::any_of(at(index - std::min(index, kNeighbours)),
                                       at(std::min(ahead_.size(), index + kNeighbours)), runs_meanwhile);
}

// Only a sample that was taken inside the gap says anything of it.
void HostTimeline::take_samples(Time start, Time end, std::uint32_t thread, std::uint32_t thread_before) {
  // A run of equal samples can begin in the gap, and go on after it.
  const Time horizon = end + (end - start > kSampleIntervalNs ? 2 * kLongestSampleRunNs : 0);
  for (; samples_.get() && samples_.get()->end <= horizon; samples_.advance()) {
    if (samples_.get()->end > start) ahead_.push_back(*samples_.get());
  }
  for (std::size_t index = 0; index < ahead_.size() && ahead_[index].end <= horizon; ++index) {
    const HostActivity& sample = ahead_[index];
    const bool is_run = 2 * (sample.end - sample.start) > 3 * kSampleIntervalNs;
    const bool is_inside = sample.end <= end
                               ? sample.end > start
                               : is_run && std::max(start, sample.start) + 3 * kSampleIntervalNs / 2 < end;
    if (!is_inside || (sample.thread != thread && sample.thread != thread_before) ||
        waits_for_other(index, sample.thread == thread ? thread_before : thread))
      continue;
    pieces_.push_back({std::max(start, sample.start),
                       std::min(end, sample.end),
                       sample.state,
                       {sample.function, sample.source, nullptr, sample.user_source},
                       std::min(sample.start + kSampleIntervalNs, sample.end),
                       sample.end});
    start = pieces_.back().end;
  }
  while (!ahead_.empty() && ahead_.front().end <= end) ahead_.pop_front();
  if (!pieces_.empty()) pieces_.back().end = std::min(end, pieces_.back().end + kSampleIntervalNs);
}

// A call's times are exact, but most calls are too short to hold a sample, and the next one may be of any
// line.
void HostTimeline::overlay(const HostActivity& call, Time start) {
  Piece inside{std::max(start, call.start), call.end, call.state, {call.function}};
  const auto first = std::ranges::upper_bound(pieces_, inside.start, {}, &Piece::end);
  const auto last = std::ranges::lower_bound(first, pieces_.end(), inside.end, {}, &Piece::start);
  std::vector<Piece> replacement;
  if (first != last) {
    const auto overlap = [&](const Piece& piece) {
      return std::min(piece.end, inside.end) - std::max(piece.start, inside.start);
    };
    const Piece& main = *std::ranges::max_element(first, last, {}, overlap);
    // A compiler allocates too, and that is part of compiling.
    if (main.state == HostState::compiling || main.state == HostState::planning) return;
    const auto seen = std::find_if(first, last, [&](const Piece& piece) {
      return piece.first_seen <= call.end && piece.last_seen >= call.start;
    });
    if (seen != last)
      lines_of_calls_[call.function] = {call.function, seen->where.source, nullptr, seen->where.user_source};
    if (first->start < inside.start) replacement.emplace_back(*first).end = inside.start;
  }
  if (const auto known = lines_of_calls_.find(call.function); known != lines_of_calls_.end())
    inside.where = known->second;
  replacement.push_back(inside);
  if (first != last && (last - 1)->end > inside.end) replacement.emplace_back(*(last - 1)).start = inside.end;
  pieces_.insert(pieces_.erase(first, last), replacement.begin(), replacement.end());
}

const std::vector<HostTimeline::Piece>& HostTimeline::between(Time start, Time end, std::uint32_t thread,
                                                              std::uint32_t thread_before) {
  pieces_.clear();
  take_samples(start, end, thread, thread_before);
  for (; calls_.get() && calls_.get()->end <= end; calls_.advance()) {
    const HostActivity& call = *calls_.get();
    if (call.end > start && (call.thread == thread || call.thread == thread_before)) overlay(call, start);
  }
  return pieces_;
}

}  // namespace kernmark
