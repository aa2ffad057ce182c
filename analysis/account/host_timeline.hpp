#pragma once

#include <deque>

#include "analysis/account/costs.hpp"

namespace kernmark {

// Says what the host was doing in each of a series of gaps, in order of time.
class HostTimeline {
 public:
  struct Piece {
    Time start;
    Time end;
    HostState state;
    Where where;  // empty if nothing but the state is known
    // The moments of its first and its last sample.
    Time first_seen = kNever;
    Time last_seen = kNever;
  };

  explicit HostTimeline(const LaunchTable& table)
      : samples_(table.host_samples.read()), calls_(table.host_calls.read()) {}

  // The gap lasts from `start` until `thread` makes a launch call at `end`. The launch before was that of
  // `thread_before`. The pieces are in order, leave out what is not known, and are good until the next call.
  const std::vector<Piece>& between(Time start, Time end, std::uint32_t thread, std::uint32_t thread_before);

 private:
  bool waits_for_other(std::size_t index, std::uint32_t other) const;
  void take_samples(Time start, Time end, std::uint32_t thread, std::uint32_t thread_before);
  void overlay(const HostActivity& call, Time start);

  SortedRecords<HostActivity>::Cursor samples_;
  SortedRecords<HostActivity>::Cursor calls_;
  std::deque<HostActivity> ahead_;  // the samples that have been read, and end after the last gap
  std::vector<Piece> pieces_;
  // By call, where the thread was when a sample last fell inside one.
  boost::unordered_flat_map<const Frame*, Where> lines_of_calls_;
};

}  // namespace kernmark
