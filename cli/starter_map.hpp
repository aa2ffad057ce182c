#pragma once

#include "cli/map_command.hpp"

namespace kernmark {

// `kernmark map trace`: an unordered entry for each kernel in the traces, the costliest first, to be edited.
void write_starter_map(const MapRequest& request);

}  // namespace kernmark
