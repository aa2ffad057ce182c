#pragma once

#include "attribution/profile.hpp"

namespace kernmark {

// Drops each program's first `count` invocations, and what lies outside programs before the first one
// that is kept. False, with nothing dropped, if no invocation would be left.
bool skip_warm_up(Profile& profile, std::uint64_t count);

}  // namespace kernmark
