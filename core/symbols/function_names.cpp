#include "core/symbols/function_names.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/wording.hpp"
#include "core/map/kernel_name.hpp"

namespace kernmark {
namespace {

using Tokens = std::span<const std::string_view>;

bool opens(std::string_view token) { return token == "(" || token == "<" || token == "[" || token == "{"; }

// The length of the bracket at the start. In round brackets, "<" and ">" may be comparisons.
std::size_t bracket_length(Tokens tokens) {
  int round = 0;
  int others = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    round += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (round == 0 && token != ")")
      others += opens(token) ? 1 : token == ">" || token == "]" || token == "}" ? -1 : 0;
    if (round == 0 && others == 0) return at + 1;
  }
  return tokens.size();
}

// "operator" and its sign, whose brackets are none.
std::size_t operator_length(Tokens tokens) {
  std::size_t length = std::min<std::size_t>(2, tokens.size());
  if (length < tokens.size() && (tokens[1] == "(" || tokens[1] == "[")) return length + 1;
  while (length < tokens.size() && tokens[length] != "(" &&
         (tokens[length] != "<" || (length == 2 && tokens[1] == "<")))
    ++length;
  return length;
}

bool says_nothing(std::string_view part) {
  constexpr std::string_view kVersions[] = {"THRUST_", "CUB_", "_V_", "__cxx11", "_GLOBAL__N_", "_INTERNAL_"};
  return part == "{anonymous}" ||
         std::ranges::any_of(kVersions, [&](std::string_view prefix) { return part.starts_with(prefix); });
}

std::vector<std::string> parts_of(Tokens tokens) {
  std::vector<std::string> parts;
  bool is_qualified = false;
  const auto add = [&](std::string part) {
    // What came before a name without "::" was the return type.
    if (!std::exchange(is_qualified, false)) parts.clear();
    parts.push_back(std::move(part));
  };
  for (std::size_t length = 1; !tokens.empty(); tokens = tokens.subspan(std::exchange(length, 1))) {
    const std::string_view token = tokens[0];
    if (token == ":") {
      is_qualified = true;
    } else if (opens(token)) {
      length = bracket_length(tokens);
      if (token == "{") add("lambda");
    } else if (token.starts_with("$_")) {
      // This is how Clang names a lambda.
      add("lambda");
    } else if (token == "operator") {
      length = operator_length(tokens);
      std::string name;
      for (const std::string_view each : tokens.first(length)) name += each;
      add(name);
    } else if (token == "~" && tokens.size() > 1) {
      add("~" + std::string(tokens[length++]));
    } else if (token != "const" && token != "volatile" && token != "&" && token != "*") {
      add(std::string(token));
    }
  }
  return parts;
}

}  // namespace

std::string short_function_name(const std::string& symbol) {
  // The optimiser's copies of a function have suffixes such as ".isra.0".
  const std::string name = symbol.substr(0, symbol.find('.', 1));
  // gfortran writes a module's procedure in this way.
  if (const std::size_t mark = name.find("_MOD_");
      name.starts_with("__") && mark != std::string::npos && mark > 1)
    return name.substr(2, mark - 2) + "::" + name.substr(mark + std::string_view("_MOD_").size());

  const std::string readable = demangle(name);
  std::vector<std::string> parts = parts_of(tokenize(readable));
  if (parts.size() > 1 && parts.back() == "operator()" && parts[parts.size() - 2] == "lambda")
    parts.pop_back();
  std::string result;
  for (const std::string& part : parts) {
    if (&part == &parts.back() || !says_nothing(part)) append_item(result, "::", part);
  }
  return result.empty() ? symbol : result;
}

}  // namespace kernmark
