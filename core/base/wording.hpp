#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernmark {

// "1 site", "2 sites", "2 launches".
inline std::string counted(std::uint64_t count, const std::string& noun) {
  const char* plural = noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s";
  return std::to_string(count) + " " + noun + (count == 1 ? "" : plural);
}

// The separator is left out while the list is empty.
inline void append_item(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

// Lower case, without white space: how the values of kernmark's variables are compared.
inline std::string normalised_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (c == ' ' || (c >= '\t' && c <= '\r')) continue;
    word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return word;
}

}  // namespace kernmark
