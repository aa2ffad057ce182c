#pragma once

#include "support/process.hpp"

namespace kernmark {

// Runs the command to its end, and gives its status as a shell would. Signals that are sent to this
// process go on to the one whose id stands in `pid_file`, or until then to the command itself.
int supervise(const Command& command, const std::filesystem::path& pid_file);

}  // namespace kernmark
