#pragma once

#include "analysis/steps/outline.hpp"

namespace kernmark {

// What told where the steps begin.
enum class StepSource : std::uint8_t { marks, ranges, model_calls, period, none, engine };

// A step is what the host launched from here until the next cut.
struct Cut {
  enum class Loop : std::uint8_t {
    main,
    side,  // such as validation
    none,  // what the program did after its last iteration
  };

  Position position = 0;
  Loop loop = Loop::main;
  Time time = 0;
  std::uint64_t number = 0;
};

struct Cuts {
  StepSource source = StepSource::none;
  // In order. The first is at the outline's start, so the set-up is a part of the first step.
  std::vector<Cut> list;
};

Cuts cut_into_steps(const Outline& outline);

}  // namespace kernmark
