#include "analysis/readers/recorded_thread.hpp"

#include <utility>

namespace kernmark {

using recording::DamagedBlock;
using recording::Event;
using recording::Expected;

// A range from an earlier period keeps its start, by which attribution knows it again.
void RecordedThread::open(const Text* text, std::optional<EventKind> kind, std::uint64_t payload) {
  open_.push_back({.began_earlier = time_ < period_start_});
  if (text && kind) open_.back().event = {time_, kNever, text, payload, id_, *kind};
}

void RecordedThread::close(std::size_t position, Time time) {
  OpenRange& range = open_[position];
  if (range.event) {
    range.event->end = time;
    process_.add(*range.event);
  }
  for (const HostEvent& mark : range.work) process_.add(mark);
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(position));
}

void RecordedThread::close_all(Time time) {
  while (!open_.empty()) {
    open_.back().work.clear();
    close(open_.size() - 1, time);
  }
}

void RecordedThread::mark(Mark mark, std::uint64_t payload) {
  const HostEvent event{time_, time_, nullptr, payload, id_, kind_of_mark(mark)};
  if (mark == Mark::graph) node_table_ = payload;
  if (mark != Mark::flops && mark != Mark::bytes && mark != Mark::run) {
    process_.add(event);
  } else if (!open_.empty() && !open_.back().began_earlier) {
    // A scope's work counts only once the whole scope is known to lie in this period.
    open_.back().work.push_back(event);
  }
}

void RecordedThread::end_call(Expected expected) {
  if (!call_) return;
  const auto table =
      expected == Expected::graph ? trace_.node_tables.find(node_table_) : trace_.node_tables.end();
  const bool has_kernel_nodes =
      table != trace_.node_tables.end() &&
      std::ranges::find(table->second, NodeKind::kernel, &NodeLabel::kind) != table->second.end();
  if (call_->correlation != shared_id_)
    ended_call_ = {*call_, {kernel_of_call_, expected == Expected::kernel || has_kernel_nodes}};
  call_.reset();
}

void RecordedThread::add_ended_call() {
  if (const auto ended = std::exchange(ended_call_, {})) process_.add(ended->first, ended->second);
}

void RecordedThread::begin_call(std::uint32_t correlation, const OperationName* kernel) {
  if (ended_call_ && ended_call_->first.correlation == correlation) {
    shared_id_ = correlation;
    ended_call_.reset();
  }
  calls_with_shared_ids_ += correlation == shared_id_ ? 1 : 0;
  // A call that is still open has made this one, and may well share its id.
  end_call(Expected::unknown);
  add_ended_call();
  call_ = {time_, time_, correlation, id_};
  kernel_of_call_ = kernel;
}

void RecordedThread::read(const recording::StoredEvent& event, const Text* text,
                          const OperationName* kernel) {
  const Time before = std::exchange(time_, event.time);
  switch (event.event) {
    case Event::restart:
      return close_all(before + 1);
    case Event::open_application:
      return open(text, EventKind::application_range, 0);
    case Event::open_level:
      return open(text, kind_of_range(event.detail), event.value);
    case Event::close:
      if (event.value >= open_.size()) throw DamagedBlock();
      return close(open_.size() - 1 - event.value, time_);
    case Event::mark:
      return mark(static_cast<Mark>(event.detail), event.value);
    case Event::call:
      return begin_call(static_cast<std::uint32_t>(event.value), kernel);
    case Event::call_end:
      if (!call_) throw DamagedBlock();
      call_->end = time_;
      end_call(static_cast<Expected>(event.value));
      node_table_ = 0;
  }
}

void RecordedThread::finish() {
  end_call(Expected::unknown);
  add_ended_call();
  close_all(kNever);
}

}  // namespace kernmark
