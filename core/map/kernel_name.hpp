#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kernmark {

// A C++ name's words, and its other characters one by one, without spaces. An anonymous namespace is one
// token.
std::vector<std::string_view> tokenize(std::string_view name);

// The name in C++ spelling; any other name comes back as it is.
std::string demangle(const std::string& name);

// Evens out what differs between demanglers and typists: spaces, the return type, the place of
// `const`, and how template arguments write numbers.
std::string canonical_name(std::string_view name);

// Every canonical form by which a map may name the kernel that the driver calls `driver_name`.
std::vector<std::string> name_aliases(const std::string& driver_name);

// Stands before a site's kernel that is a pattern. No canonical name has a space.
inline constexpr char kPatternMark = ' ';
inline bool is_pattern(std::string_view kernel) { return kernel.starts_with(kPatternMark); }

// In a pattern, "*" stands for any text and "?" for one byte; nothing else is special. Allocates nothing.
bool fits_pattern(std::string_view pattern, std::string_view canonical);

// Whether a site's kernel that is a pattern fits one of a launch's aliases.
template <class Aliases, class Spelling = std::identity>
bool fits_any(std::string_view kernel, const Aliases& aliases, Spelling spelling = {}) {
  const auto fits = [&](std::string_view alias) { return fits_pattern(kernel.substr(1), alias); };
  return std::ranges::any_of(aliases, fits, spelling);
}

}  // namespace kernmark
