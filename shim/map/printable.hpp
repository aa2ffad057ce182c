#pragma once

#include <string>
#include <string_view>

namespace kernmark {

// The text with its control characters spelled out, so that it cannot steer a terminal.
inline std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    const bool is_c1 =
        byte == 0xC2 && at + 1 < text.size() && (static_cast<unsigned char>(text[at + 1]) >> 5U) == 4;
    if (is_c1) byte = static_cast<unsigned char>(text[++at]);
    if (is_c1 || byte < 0x20 || byte == 0x7F) {
      shown += {'\\', 'x', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    } else {
      shown += text[at];
    }
  }
  return shown;
}

}  // namespace kernmark
