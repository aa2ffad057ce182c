#include "attribution/warm_up.hpp"

#include <algorithm>
#include <numeric>

namespace kernmark {

void WarmUp::remove_from(Profile& profile) {
  if (invocations_ == 0) return;
  const std::vector<Invocation>& invocations = profile.invocations;
  std::vector<std::uint32_t> by_time(invocations.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::sort(by_time.begin(), by_time.end(),
            [&](auto a, auto b) { return invocations[a].host_start < invocations[b].host_start; });
  std::vector<bool> is_kept(invocations.size());
  for (const std::uint32_t index : by_time)
    is_kept[index] = ++seen_[{invocations[index].program, invocations[index].phase}] > invocations_;

  Time steady_from = is_over_ ? std::numeric_limits<Time>::min() : kNever;
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    const Time start = profile.operations[index].start;
    if (invocation != kNoInvocation && is_kept[invocation]) steady_from = std::min(steady_from, start);
  }
  is_over_ = steady_from != kNever;

  std::size_t kept = 0;
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    if (invocation == kNoInvocation ? profile.operations[index].start < steady_from : !is_kept[invocation])
      continue;
    profile.operations[kept] = profile.operations[index];
    profile.attributions[kept++] = profile.attributions[index];
  }
  profile.operations.resize(kept);
  profile.attributions.resize(kept);
}

}  // namespace kernmark
