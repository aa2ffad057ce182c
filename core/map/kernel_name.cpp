#include "core/map/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace kernmark {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// The number of tokens in a cast such as `(unsigned long)` before a number at `at`, or 0.
std::size_t cast_length(const Tokens& tokens, std::size_t at) {
  constexpr std::array<std::string_view, 7> kIntegers{"int",  "unsigned", "long",  "short",
                                                      "char", "bool",     "signed"};
  if (tokens[at] != "(") return 0;
  std::size_t end = at + 1;
  while (end < tokens.size() &&
         std::find(kIntegers.begin(), kIntegers.end(), tokens[end]) != kIntegers.end()) {
    ++end;
  }
  if (end == at + 1 || end + 1 >= tokens.size() || tokens[end] != ")") return 0;
  return is_digit(tokens[end + 1][0]) || tokens[end + 1] == "-" ? end + 1 - at : 0;
}

std::string_view plain_constant(std::string_view token) {
  if (token == "true") return "1";
  if (token == "false") return "0";
  const std::size_t suffix = token.find_first_not_of("0123456789");
  const bool has_integer_suffix = suffix != 0 && suffix != std::string_view::npos &&
                                  token.find_first_not_of("ulUL", suffix) == std::string_view::npos;
  return has_integer_suffix ? token.substr(0, suffix) : token;
}

std::string without_parameters(const std::string& name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace

Tokens tokenize(std::string_view name) {
  constexpr std::string_view kAnonymous = "<unnamed>";
  constexpr std::string_view kAnonymousInGcc = "(anonymous namespace)";
  Tokens tokens;
  while (!name.empty()) {
    std::size_t length = 1;
    if (name.starts_with(kAnonymous) || name.starts_with(kAnonymousInGcc)) {
      length = name.starts_with(kAnonymous) ? kAnonymous.size() : kAnonymousInGcc.size();
      tokens.emplace_back("{anonymous}");
    } else if (is_word_character(name[0])) {
      while (length < name.size() && is_word_character(name[length])) ++length;
      tokens.push_back(name.substr(0, length));
    } else if (name[0] != ' ' && name[0] != '\t') {
      tokens.push_back(name.substr(0, 1));
    }
    name.remove_prefix(length);
  }
  return tokens;
}

std::string demangle(const std::string& name) {
  // Without this test, a kernel called "f" would come back as "float".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> readable{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free};
  return readable ? readable.get() : name;
}

std::string canonical_name(std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](char c) { return is_word_character(c); }))
    return std::string(name);
  const Tokens tokens = tokenize(name);
  std::string canonical;
  std::vector<bool> const_is_due{false};  // one entry per open bracket
  std::string_view previous;
  for (std::size_t at = tokens.size() > 1 && tokens[0] == "void" ? 1 : 0; at < tokens.size(); ++at) {
    at += cast_length(tokens, at);
    const std::string_view token = tokens[at];
    if (token == "const" && (previous == "(" || previous == "," || previous == "<")) {
      const_is_due.back() = true;
      continue;
    }
    const bool closes = token == ")" || token == ">";
    if (const_is_due.back() && (closes || token == "," || token == "*" || token == "&")) {
      canonical += "const";
      const_is_due.back() = false;
    }
    if (token == "(" || token == "<") const_is_due.push_back(false);
    if (closes && const_is_due.size() > 1) const_is_due.pop_back();
    canonical += plain_constant(token);
    previous = token;
  }
  return canonical;
}

std::vector<std::string> name_aliases(const std::string& driver_name) {
  std::vector<std::string> aliases{canonical_name(driver_name)};
  const std::string readable = canonical_name(demangle(driver_name));
  for (const std::string& alias : {readable, without_parameters(readable)}) {
    if (alias != aliases.back() && alias != aliases.front()) aliases.push_back(alias);
  }
  return aliases;
}

// Not fnmatch: that gives "[" and the locale a meaning, and may allocate.
bool fits_pattern(std::string_view pattern, std::string_view canonical) {
  std::size_t in_pattern = 0;
  std::size_t in_name = 0;
  std::size_t after_star = 0;
  std::size_t star_reaches = 0;
  while (in_name < canonical.size()) {
    const bool has_more = in_pattern < pattern.size();
    if (has_more && pattern[in_pattern] == '*') {
      after_star = ++in_pattern;
      star_reaches = in_name;
    } else if (has_more && (pattern[in_pattern] == '?' || pattern[in_pattern] == canonical[in_name])) {
      ++in_pattern;
      ++in_name;
    } else if (after_star > 0) {
      in_pattern = after_star;
      in_name = ++star_reaches;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

}  // namespace kernmark
