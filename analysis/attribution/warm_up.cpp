#include "analysis/attribution/warm_up.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/wording.hpp"

namespace kernmark {
namespace {

// On the GPU; kNever for an invocation without operations.
std::vector<Time> starts_of_invocations(const Profile& profile) {
  std::vector<Time> starts(profile.invocations.size(), kNever);
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    if (invocation != kNoInvocation)
      starts[invocation] = std::min(starts[invocation], profile.operations[index].start);
  }
  return starts;
}

}  // namespace

// Tells for each whether its program had already run often enough.
std::vector<bool> WarmUp::count(const std::vector<Invocation>& invocations) {
  std::vector<std::uint32_t> by_time(invocations.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::sort(by_time.begin(), by_time.end(),
            [&](auto a, auto b) { return invocations[a].host_start < invocations[b].host_start; });
  std::vector<bool> is_warm(invocations.size());
  for (const std::uint32_t index : by_time)
    is_warm[index] = ++seen_[{invocations[index].program, invocations[index].phase}] > rule_.invocations;
  return is_warm;
}

bool WarmUp::can_end(const Text* program) const {
  return !rule_.ending_program || (program && program->view == *rule_.ending_program);
}

void WarmUp::remove_from(Profile& profile) {
  if (rule_.keeps_all()) return;
  const std::vector<bool> is_warm = count(profile.invocations);
  const std::vector<Time> starts = starts_of_invocations(profile);

  Time steady_from = is_over_ ? std::numeric_limits<Time>::min() : kNever;
  for (const Attribution& attribution : profile.attributions) {
    if (attribution.invocation == kNoInvocation || starts[attribution.invocation] >= steady_from) continue;
    // The two differ in a graph whose nodes do not all belong to one program.
    for (const Text* program : {profile.invocations[attribution.invocation].program,
                                profile.contexts[attribution.context].label.program}) {
      if (program && rule_.ending_program) programs_.insert(program);
      if (is_warm[attribution.invocation] && can_end(program)) steady_from = starts[attribution.invocation];
    }
  }
  is_over_ = steady_from != kNever;

  std::size_t kept = 0;
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    const bool stays = invocation == kNoInvocation ? profile.operations[index].start >= steady_from
                                                   : is_warm[invocation] && starts[invocation] >= steady_from;
    if (!stays) continue;
    profile.operations[kept] = profile.operations[index];
    profile.attributions[kept++] = profile.attributions[index];
  }
  profile.operations.resize(kept);
  profile.attributions.resize(kept);
}

std::string WarmUp::why_nothing_stayed() const {
  const std::string too_seldom =
      " more than " + counted(rule_.invocations, "time") + ", so --skip leaves nothing";
  if (!rule_.ending_program) return "no program ran" + too_seldom;

  std::set<std::string_view> programs;
  for (const Text* program : programs_) programs.insert(program->view);
  const std::string wanted = '"' + *rule_.ending_program + '"';
  if (programs.contains(*rule_.ending_program)) return wanted + " did not run" + too_seldom;
  if (programs.empty())
    return "no program is known, so --from finds no " + wanted + "; give a map with --map";
  std::string names;
  for (const std::string_view program : programs) append_item(names, ", ", program);
  return "--from finds no program " + wanted + "; those that ran are " + names;
}

}  // namespace kernmark
