#pragma once

#include <string>

namespace kernmark {

// A symbol as one would say it: "solver::smooth" for `void solver::smooth<float>(Level&) [clone .isra.0]`.
// It keeps namespaces and classes, but not those that only version a library.
std::string short_function_name(const std::string& symbol);

}  // namespace kernmark
