#pragma once

#include "analysis/attribution/launch_table.hpp"
#include "analysis/storage/recent_map.hpp"

namespace kernmark {

// Enters one process's invocations in their table. An invocation comes in parts, since its range is closed
// and opened again around a graph launch or another program, and may go on in the next period.
class InvocationFinder {
 public:
  explicit InvocationFinder(PagedTable<Invocation>& invocations) : invocations_(invocations) {}

  // What one thread remembers of the program range in which it last launched.
  struct LastRange {
    HostEvent range{};
    std::uint32_t invocation = kNoInvocation;
  };

  // Of a launch inside a program's range. Nothing is known of the host before `period_start`.
  std::uint32_t of_range(const HostEvent& range, LastRange& last, const ApiCall& call, const Text* phase,
                         bool is_replay, Time period_start);
  // Of a launch that the matcher has given an invocation's number, counted under `counted_phase`.
  std::uint32_t of_match(const Invocation& part, std::uint32_t thread, const Text* counted_phase);

 private:
  using Key = std::tuple<std::uint32_t, const Text*, std::uint64_t, const Text*>;
  std::uint32_t add_part(const Key& key, const Invocation& part);

  PagedTable<Invocation>& invocations_;
  RecentMap<Key, std::uint32_t> numbers_;
};

}  // namespace kernmark
