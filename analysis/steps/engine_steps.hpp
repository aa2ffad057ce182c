// A serving engine marks its own steps, and says what each does.
#pragma once

#include "analysis/steps/step_table.hpp"

namespace kernmark {

bool is_of_engine(const LaunchTable& table);
// Null if no step with that number is marked.
const StepMark* mark_of(const LaunchTable& table, std::uint64_t number);

// What an engine launches between its idling and a step prepares that step.
Cuts cut_at_engine_steps(const Outline& outline, const LaunchTable& table);
// One kind for each phase. It has the content of that phase's commonest steps.
StepKinds sort_into_phases(const StepKinds& by_content, const Cuts& cuts, const LaunchTable& table);
// A step that follows a time with no request begins when it is called.
Time start_of_engine_step(const StepRow& step, Time end_of_last, const LaunchTable& table);

}  // namespace kernmark
