// Sentences that the forms of an explanation share.
#pragma once

#include "analysis/findings/explanation.hpp"

namespace kernmark {

// Empty unless the program has failed.
std::string how_the_program_ended(const Explanation& explanation);
std::string what_profiling_added(const KindOfStep& kind);  // empty if next to nothing
std::string why_there_is_no_finding(const Explanation& explanation, const KindOfStep& kind);
std::string how_steps_were_found(const Explanation& explanation);
std::vector<std::string> what_limits_serving(const Serving& serving);
// As in "77.0 ms → about 46 ms", or a range with its reason.
std::string what_the_fix_gains(const Finding& finding, const KindOfStep& kind);
// With what it does to the results, if anything.
std::string advice_of(const Remedy& remedy);

}  // namespace kernmark
