#pragma once

#include <cstdint>
#include <string_view>

namespace kernmark {

// As zlib computes it. Written out because the shim may link nothing but glibc, and distributions' libz.a is
// not all position-independent.
std::uint32_t crc32(std::string_view bytes);

}  // namespace kernmark
