#include "core/base/printable.hpp"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace kernmark {
namespace {

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
    visit(is_valid ? code : 0xFFFD, is_valid ? text.substr(0, stream.Tell()) : "\uFFFD");
    text.remove_prefix(is_valid ? stream.Tell() : 1);
  }
}

bool steers_terminal(unsigned code) {
  const bool turns_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || turns_direction;
}

}  // namespace

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const unsigned char byte : text) bits |= byte;
  return (bits & 0x8080808080808080U) == 0;
}

std::string valid_utf8(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  std::string valid;
  for_each_character(text, [&](unsigned, std::string_view bytes) { valid += bytes; });
  return valid;
}

std::string printable(std::string_view text) {
  std::string shown;
  for_each_character(text, [&](unsigned code, std::string_view bytes) {
    std::array<char, 12> escape{};
    if (steers_terminal(code))
      std::snprintf(escape.data(), escape.size(), code < 0x100 ? "\\x%02x" : "\\u%04x", code);
    shown += escape[0] != '\0' ? escape.data() : bytes;
  });
  return shown;
}

}  // namespace kernmark
