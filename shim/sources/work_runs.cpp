#include "shim/sources/work_runs.hpp"

#include <utility>

#include "core/base/hash.hpp"
#include "core/base/messages.hpp"
#include "shim/session/session.hpp"

namespace kernmark {
namespace {

// A profiler keeps each one's text for good, and a server can meet new shapes for ever.
constexpr std::size_t kMostWorkloads = 1 << 16;

}  // namespace

bool WorkRuns::begin_call(const Workload& workload) {
  if (is_in_call_ || workload.empty()) return false;
  call_ = {workload};
  return is_in_call_ = true;
}

void WorkRuns::begin_site(const Workload& workload) {
  site_ = {workload};
  is_in_site_ = true;
}

std::uint64_t WorkRuns::for_launch(WorkRun* of_op) {
  WorkRun* run = is_in_call_ ? &call_ : is_in_site_ ? &site_ : of_op;
  const std::uint64_t id = run && !run->workload.empty() ? id_of(run->workload) : 0;
  return id == 0 ? 0 : id | (std::exchange(run->has_launched, true) ? kContinuesWork : 0);
}

std::uint64_t WorkRuns::id_of(const Workload& workload) {
  if (const auto known = ids_.find(workload); known != ids_.end()) return known->second;
  if (ids_.size() == kMostWorkloads) {
    static constinit std::atomic<bool> was_said{false};
    if (!was_said.exchange(true))
      say("a thread has met " + std::to_string(kMostWorkloads) + " shapes; new ones get no flops or bytes");
    return 0;
  }
  const std::string attributes = workload_attributes(workload);
  const std::uint64_t id = workload_id(id_from_hash(std::hash<std::string>{}(attributes)));
  Session::running()->publish({id, {}, attributes});
  return ids_[workload] = id;
}

}  // namespace kernmark
