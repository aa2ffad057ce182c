#pragma once

#include <string>
#include <vector>

namespace kernmark {

// `kernmark check`. Gives the exit status.
int check_maps(const std::vector<std::string>& paths);

}  // namespace kernmark
