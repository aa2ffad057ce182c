#pragma once

#include <string>
#include <string_view>

namespace kernmark {

// The text with U+FFFD for each sequence of bytes that is not UTF-8.
std::string valid_utf8(std::string_view text);

// The same, with control characters spelled out, so that the text cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace kernmark
