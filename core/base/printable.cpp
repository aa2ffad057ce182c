#include "core/base/printable.hpp"

#include <utf8cpp/utf8.h>

#include <array>
#include <cstdio>
#include <iterator>

namespace kernmark {
namespace {

bool steers_terminal(unsigned code) {
  const bool turns_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || turns_direction;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  return valid;
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (auto next = valid.begin(); next != valid.end();) {
    const unsigned code = utf8::unchecked::next(next);
    if (steers_terminal(code)) {
      std::array<char, 12> escape{};
      std::snprintf(escape.data(), escape.size(), code < 0x100 ? "\\x%02x" : "\\u%04x", code);
      shown += escape.data();
    } else {
      utf8::unchecked::append(code, std::back_inserter(shown));
    }
  }
  return shown;
}

}  // namespace kernmark
