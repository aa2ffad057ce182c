// The variables through which `kernmark run` sets up the program that it starts.
#pragma once

#include "cli/run/request.hpp"
#include "cli/run/run_folder.hpp"

namespace kernmark {

// `for_links` must outlive the program. It is made only if kernmark's own path cannot stand in a variable.
void prepare_environment(const RunRequest& request, const RunFolder& folder,
                         std::optional<TemporaryFolder>& for_links);

void turn_recorder_on(const RunRequest& request, const RunFolder& folder);

}  // namespace kernmark
