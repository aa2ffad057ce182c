#pragma once

#include "analysis/replay/step_model.hpp"

namespace kernmark {

// For a model that has its steps, and its nodes and gaps as they were recorded. Adds the host's calls, and
// says what each call and each node has waited for.
void find_dependencies(StepModel& model, std::span<const HostWait> waits, Time usual_call_ns);

}  // namespace kernmark
