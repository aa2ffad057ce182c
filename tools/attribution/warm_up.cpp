#include "attribution/warm_up.hpp"

#include <algorithm>
#include <numeric>

namespace kernmark {

bool skip_warm_up(Profile& profile, std::uint64_t count) {
  if (count == 0) return true;
  const std::vector<Invocation>& invocations = profile.invocations;
  std::vector<std::uint32_t> by_time(invocations.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::sort(by_time.begin(), by_time.end(),
            [&](auto a, auto b) { return invocations[a].host_start < invocations[b].host_start; });
  std::map<std::pair<const Text*, const Text*>, std::uint64_t> seen;
  std::vector<bool> is_kept(invocations.size());
  for (const std::uint32_t index : by_time)
    is_kept[index] = ++seen[{invocations[index].program, invocations[index].phase}] > count;

  std::optional<Time> steady_from;
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    const Time start = profile.operations[index].start;
    if (invocation != kNoInvocation && is_kept[invocation])
      steady_from = std::min(steady_from.value_or(start), start);
  }
  if (!steady_from) return false;

  std::size_t kept = 0;
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    if (invocation == kNoInvocation ? profile.operations[index].start < *steady_from : !is_kept[invocation])
      continue;
    profile.operations[kept] = profile.operations[index];
    profile.attributions[kept++] = profile.attributions[index];
  }
  profile.operations.resize(kept);
  profile.attributions.resize(kept);
  return true;
}

}  // namespace kernmark
