#include "recorder/thread_log.hpp"

#include <algorithm>
#include <utility>

namespace kernmark::recording {

// Attribution goes by time, so no two events may tie, even if the clock is set back.
Time ThreadLog::tick() { return last_time_ = std::max(now(), last_time_ + 1); }

int ThreadLog::depth_in(const void* domain) const {
  return static_cast<int>(std::count_if(open_.begin(), open_.end(), [&](const OpenRange& range) {
    return range.domain == domain && range.handle == 0;
  }));
}

Batch& ThreadLog::batch_for(std::uint32_t period) {
  if (batches_.empty() || batches_.back().period != period) batches_.push_back({thread_, period});
  return batches_.back();
}

bool ThreadLog::is_logging() {
  const std::uint32_t period = current_period_.load(std::memory_order_relaxed);
  if (is_in_call_) return is_logging_;
  const bool is_full = pending_bytes_ > kMostPendingBytes;
  if (is_full && period != 0) ++batch_for(period).dropped;
  return is_logging_ = is_logging_ && period == logged_period_ && !is_full;
}

void ThreadLog::log(const HostRecord& record) {
  batch_for(logged_period_).records.push_back(record);
  pending_bytes_ += sizeof record;
}

void ThreadLog::log_opening(const OpenRange& range, Time time) {
  if (!range.is_own) return log({Event::open_level, range.category, time, range.payload, range.lasting_text});
  batch_for(logged_period_).characters += range.text;
  pending_bytes_ += range.text.size();
  log({Event::open_own, static_cast<std::uint32_t>(range.text.size()), time, 0, range.lasting_text});
}

void ThreadLog::begin_logging(std::uint32_t period) {
  // After a gap, the ranges are in this period already, and must not overlap their first parts.
  const bool follows_gap = std::exchange(logged_period_, period) == period;
  is_logging_ = true;
  log({Event::restart, 0, last_time_});
  for (const OpenRange& range : open_) {
    log_opening(range, follows_gap ? tick() : range.start);
    for (const HostRecord& work : range.work) {
      if (!follows_gap) log(work);
    }
  }
  if (graph_mark_) log({Event::mark, graph_mark_->detail, tick(), graph_mark_->value});
}

int ThreadLog::open(RangeStart range) {
  const std::lock_guard lock(mutex_);
  // Ranges that a program never closes must not use up memory.
  if (range.is_own && (open_.size() >= kDeepestOwnRange || pushes_beyond_depth_ > 0)) {
    if (range.handle == 0) ++pushes_beyond_depth_;
    if (is_logging()) ++batch_for(logged_period_).dropped;
    return -1;
  }
  const int depth = depth_in(range.domain);
  open_.push_back({std::move(range), tick()});
  if (is_logging()) log_opening(open_.back(), last_time_);
  return depth;
}

int ThreadLog::close(const void* domain, std::uint64_t handle) {
  const std::lock_guard lock(mutex_);
  const auto range = std::find_if(open_.rbegin(), open_.rend(), [&](const OpenRange& each) {
    return each.handle == handle && (handle != 0 || each.domain == domain);
  });
  if (handle == 0 && pushes_beyond_depth_ > 0 && (range == open_.rend() || range->is_own)) {
    --pushes_beyond_depth_;
    return -1;
  }
  if (range == open_.rend()) return -1;
  const Time time = tick();
  if (range->end) range->end->store(time, std::memory_order_relaxed);
  if (is_logging()) log({Event::close, 0, time, static_cast<std::uint64_t>(range - open_.rbegin())});
  open_.erase(std::next(range).base());
  return depth_in(domain);
}

void ThreadLog::mark(Mark mark, std::uint64_t payload) {
  const std::lock_guard lock(mutex_);
  const HostRecord record{Event::mark, static_cast<std::uint32_t>(mark), tick(), payload};
  if (mark == Mark::graph) {
    graph_mark_ = record;
  } else if (!open_.empty() && open_.back().work.size() < 2) {
    open_.back().work.push_back(record);
  }
  if (is_logging()) log(record);
}

std::uint64_t ThreadLog::begin_call(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  const std::uint32_t period = current_period_.load(std::memory_order_relaxed);
  if (!is_logging() && period != 0 && pending_bytes_ <= kMostPendingBytes) begin_logging(period);
  is_in_call_ = true;
  if (is_logging_) log({Event::call, 0, tick(), correlation});
  return graph_mark_ ? graph_mark_->value : 0;
}

void ThreadLog::end_call(Expected expected) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_in_call_, false) && is_logging_)
    log({Event::call_end, 0, tick(), static_cast<std::uint64_t>(expected)});
  graph_mark_.reset();
}

std::shared_ptr<const CaptureRange> ThreadLog::own_ranges() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const CaptureRange> path;
  for (OpenRange& range : open_) {
    if (!range.is_own) continue;
    if (!range.end) range.end = std::make_shared<std::atomic<Time>>(std::numeric_limits<Time>::max());
    // An outer range may have ended first.
    if (!range.captured || range.captured->outer != path) {
      range.captured = std::make_shared<CaptureRange>(
          CaptureRange{range.lasting_text ? *range.lasting_text : range.text, path, range.end});
    }
    path = range.captured;
  }
  return path;
}

bool ThreadLog::has_batches() {
  const std::lock_guard lock(mutex_);
  return !batches_.empty();
}

std::vector<Batch> ThreadLog::take_batches() {
  const std::lock_guard lock(mutex_);
  pending_bytes_ = 0;
  return std::exchange(batches_, {});
}

}  // namespace kernmark::recording
