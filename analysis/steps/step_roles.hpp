// What can be said of steps only once their times and kernels are known.
#pragma once

#include "analysis/steps/step_table.hpp"

namespace kernmark {

// A prefill and a decode step run the same modules. But decode steps come in long runs with equal kernels,
// and each prefill comes alone, before one of those.
void set_prefills_apart(std::vector<StepRow>& rows, std::vector<StepKind>& kinds);

// Tells the warm-up, the stalls, the ending and the steps that `pauses` have cut from the steady ones.
void assign_roles(std::vector<StepRow>& rows, const std::vector<Time>& pauses);
// An engine has warmed itself up before its first step.
void assign_engine_roles(std::vector<StepRow>& rows, const std::vector<Time>& pauses);

}  // namespace kernmark
