#pragma once

#include <cstdint>
#include <string_view>

namespace kernmark {

// Gives the same value as zlib's function.
std::uint32_t crc32(std::string_view bytes);

}  // namespace kernmark
