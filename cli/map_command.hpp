#pragma once

#include <string>
#include <vector>

namespace kernmark {

struct MapRequest {
  std::string compiler;
  std::vector<std::string> inputs;
  std::string output = "-";
  bool links_code = false;
};

// `kernmark map`: replaces this process by the Python emitters, or throws.
[[noreturn]] void make_map(const MapRequest& request);

}  // namespace kernmark
