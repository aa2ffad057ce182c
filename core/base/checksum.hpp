#pragma once

#include <cstdint>
#include <string_view>

namespace kernmark {

// Gives the same value as zlib's function.
std::uint32_t crc32(std::string_view bytes);

// XXH64, which is the same on every machine and in every release.
std::uint64_t content_hash(std::string_view bytes);

}  // namespace kernmark
