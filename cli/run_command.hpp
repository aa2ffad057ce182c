#pragma once

#include "cli/run/request.hpp"

namespace kernmark {

// `kernmark run`. Gives the command's exit status.
int run_profiled(const RunRequest& request);

}  // namespace kernmark
