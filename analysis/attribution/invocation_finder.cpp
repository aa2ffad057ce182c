#include "analysis/attribution/invocation_finder.hpp"

namespace kernmark {

std::uint32_t InvocationFinder::of_range(const HostEvent& range, LastRange& last, const ApiCall& call,
                                         const Text* phase, bool is_replay, Time period_start) {
  if (range == last.range && range.end != kNever) return last.invocation;
  const Time end = range.end == kNever ? call.end : range.end;
  if (range.start == last.range.start && range.text == last.range.text) {
    Time& host_end = invocations_.edit(last.invocation).host_end;
    host_end = std::max(host_end, end);
  } else {
    // Each executable counts its own replays, so their numbers repeat.
    last.invocation = add_part(
        {range.thread, range.text, is_replay ? ~std::uint64_t{call.correlation} : range.payload, phase},
        {range.text, phase, range.payload, std::max(range.start, period_start), end, is_replay});
  }
  last.range = range;
  return last.invocation;
}

std::uint32_t InvocationFinder::of_match(const Invocation& part, std::uint32_t thread,
                                         const Text* counted_phase) {
  return add_part({thread, part.program, part.number, counted_phase}, part);
}

std::uint32_t InvocationFinder::add_part(const Key& key, const Invocation& part) {
  const std::uint32_t index = numbers_.find_or_add(key, [&] { return invocations_.add(part); });
  Time& end = invocations_.edit(index).host_end;
  end = std::max(end, part.host_end);
  return index;
}

}  // namespace kernmark
