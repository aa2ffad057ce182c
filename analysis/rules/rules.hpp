#pragma once

#include "analysis/account/late_ranks.hpp"
#include "analysis/rules/evidence.hpp"

namespace kernmark {

// What the rules find in one kind of step, as the mean over its devices.
class DeviceFindings {
 public:
  void add_device(Evidence& evidence);
  // Those that would save a notable part of the step, the best first. `account` is of all devices.
  Findings notable(const Account& account, const std::optional<LateRanks::Result>& ranks) const;

 private:
  Findings sums_;  // over all steps of all devices
};

// The rules, each in the file of its name.
namespace rules {

void unfused_attention(Evidence& evidence, Findings& findings);
void op_loop(Evidence& evidence, Findings& findings);
void uncompiled(Evidence& evidence, Findings& findings);
void layout(Evidence& evidence, Findings& findings);
void underfilled(Evidence& evidence, Findings& findings);
void slow_matmul(Evidence& evidence, Findings& findings);
void fusion(Evidence& evidence, Findings& findings);
void recompute(Evidence& evidence, Findings& findings);
void syncs(Evidence& evidence, Findings& findings);
void pageable_copy(Evidence& evidence, Findings& findings);
void exposed_copy(Evidence& evidence, Findings& findings);
void host_delays(Evidence& evidence, Findings& findings);
void host_bound(Evidence& evidence, Findings& findings);
void exposed_communication(Evidence& evidence, Findings& findings);
// For a serving engine's steps.
void padding(Evidence& evidence, Findings& findings);
void sampler(Evidence& evidence, Findings& findings);
void uncaptured(Evidence& evidence, Findings& findings);
void between_replays(Evidence& evidence, Findings& findings);
// This one is about the whole run.
void memory_growth(const GpuMemory& memory, Findings& findings);
// Only all ranks together show how much of that is waiting for one another.
void split_communication(const LateRanks::Result& ranks, Findings& findings);

}  // namespace rules
}  // namespace kernmark
