#include "analysis/steps/step_choice.hpp"

#include "core/base/wording.hpp"

namespace kernmark {

std::optional<StepChoice> StepChoice::parse(std::string_view text) {
  if (normalised_word(text) == "steady") return steady();
  StepChoice choice;
  choice.numbers_ = parse_step_range(text);
  return choice.numbers_ ? std::optional(choice) : std::nullopt;
}

bool StepChoice::has(const StepRow& step) const {
  return numbers_ ? step.number >= numbers_->first && step.number < numbers_->second
                  : step.role != StepRole::warm_up && step.role != StepRole::ending &&
                        step.role != StepRole::start_up;
}

}  // namespace kernmark
