#include "analysis/readers/recorded_thread.hpp"

#include <utility>

namespace kernmark {

using recording::Event;
using recording::Expected;

void RecordedThread::open(const Text* text, std::optional<EventKind> kind, std::uint64_t payload) {
  open_.push_back({.began_earlier = time_ < period_start_});
  if (!text || !kind) return;
  open_.back().event = process_.events.size();
  process_.events.push_back({std::max(time_, period_start_), kNever, text, payload, id_, *kind});
}

void RecordedThread::close(std::size_t position, Time time) {
  const OpenRange& range = open_[position];
  if (range.event) process_.events[*range.event].end = time;
  process_.events.insert(process_.events.end(), range.work.begin(), range.work.end());
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(position));
}

void RecordedThread::mark(Mark mark, std::uint64_t payload) {
  const HostEvent event{time_, time_, nullptr, payload, id_, kind_of_mark(mark)};
  if (mark == Mark::graph) {
    node_table_ = payload;
    process_.events.push_back(event);
  } else if (!open_.empty() && !open_.back().began_earlier) {
    // A scope's work counts only once the whole scope is known to lie in this period.
    open_.back().work.push_back(event);
  }
}

void RecordedThread::read(PackedValues events, std::span<const Text* const> texts,
                          std::vector<PromisedWork>& promised) {
  for (Time time = 0; !events.empty();) {
    const auto event = static_cast<Event>(events.take_below(static_cast<unsigned>(Event::call_end) + 1));
    const Time before = std::exchange(time_, time = events.take_time_step(time));
    switch (event) {
      case Event::restart:
        while (!open_.empty()) {
          open_.back().work.clear();
          close(open_.size() - 1, before + 1);
        }
        break;
      case Event::open_application:
        open(texts[events.take_below(texts.size())], EventKind::application_range, 0);
        break;
      case Event::open_level: {
        const Text* text = texts[events.take_below(texts.size())];
        const auto kind = kind_of_range(static_cast<std::int64_t>(events.take()));
        open(text, kind, events.take());
        break;
      }
      case Event::close:
        close(open_.size() - 1 - events.take_below(open_.size()), time_);
        break;
      case Event::mark: {
        const auto which = static_cast<Mark>(events.take_below(kMarkTexts.size()));
        mark(which, events.take());
        break;
      }
      case Event::call:
        call_ = process_.calls.size();
        process_.calls.push_back({time_, time_, static_cast<std::uint32_t>(events.take()), id_});
        break;
      case Event::call_end: {
        const auto expected =
            static_cast<Expected>(events.take_below(static_cast<unsigned>(Expected::graph) + 1));
        if (!call_) throw DamagedBlock();
        ApiCall& call = process_.calls[*std::exchange(call_, std::nullopt)];
        call.end = time_;
        if (expected == Expected::kernel) promised.push_back({call.correlation});
        if (expected == Expected::graph) promised.push_back({call.correlation, node_table_});
        node_table_ = 0;
        break;
      }
    }
  }
}

}  // namespace kernmark
