#pragma once

#include "analysis/account/costs.hpp"

namespace kernmark {

// What a fix would take off an unprofiled step, in nanoseconds.
struct Saving {
  double least = 0;
  double likely = 0;
  double most = 0;

  Saving operator*(double factor) const { return {least * factor, likely * factor, most * factor}; }
  Saving at_most(double ns) const { return {std::min(least, ns), std::min(likely, ns), std::min(most, ns)}; }
  Saving operator+(const Saving& other) const {
    return {least + other.least, likely + other.likely, most + other.most};
  }
};

// What a fix does to the program's results.
enum class Numerics : std::uint8_t { same, rounding, precision };
inline constexpr std::array kNumericsNames{"same", "rounding", "precision"};

struct Remedy {
  std::string_view advice;
  std::string_view code;  // a few lines to write; may be empty
  Numerics numerics = Numerics::same;
};

// Something that costs a notable part of a step, and that the user can change.
struct Finding {
  std::string_view kind;
  double ns_per_step = 0;  // that the fault takes
  Saving saves;
  Costs places;  // over the account's steps
  std::string evidence;
  Remedy remedy;
  // Why only a range can be given for the saving, if so. It completes "since ...".
  std::string_view uncertainty;
};
using Findings = std::vector<Finding>;

}  // namespace kernmark
