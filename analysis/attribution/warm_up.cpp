#include "analysis/attribution/warm_up.hpp"

#include <algorithm>

#include "core/base/wording.hpp"

namespace kernmark {
namespace {

struct InvocationByTime {
  Time host_start;
  std::uint64_t index;

  Time key() const { return host_start; }
};

}  // namespace

void WarmUp::note(Invocation& invocation, const Text* program) {
  if (!rule_.ending_program) {
    invocation.can_end_warm_up = true;
    return;
  }
  // The two differ in a graph whose nodes do not all belong to one program.
  for (const Text* each : {invocation.program, program}) {
    if (!each) continue;
    programs_.insert(each);
    invocation.can_end_warm_up = invocation.can_end_warm_up || each->view == *rule_.ending_program;
  }
}

bool WarmUp::remove_from(LaunchTable& table) {
  if (rule_.keeps_all()) return true;
  SortedRecords<InvocationByTime> by_time;
  for (std::uint32_t index = 0; index < table.invocations.size(); ++index)
    by_time.add({table.invocations[index].host_start, index});
  Time steady_from = kNever;
  for (auto order = by_time.read(); order.get(); order.advance()) {
    Invocation& invocation = table.invocations.edit(static_cast<std::uint32_t>(order.get()->index));
    invocation.is_warm = ++seen_[{invocation.program, invocation.phase}] > rule_.invocations;
    if (invocation.is_warm && invocation.can_end_warm_up)
      steady_from = std::min(steady_from, invocation.gpu_start);
  }
  table.steady_from = steady_from;
  return steady_from != kNever;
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
