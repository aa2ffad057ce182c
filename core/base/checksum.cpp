#include "core/base/checksum.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace kernmark {
namespace {

// Table n is for a byte that n others follow, so that eight bytes are taken at once.
constexpr auto kTables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0xEDB88320U : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();
static_assert(std::endian::native == std::endian::little);

}  // namespace

std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (unsigned byte = 0; byte < 8; ++byte) crc ^= kTables[7 - byte][word >> 8 * byte & 0xFFU];
  }
  for (const unsigned char byte : bytes) crc = kTables[0][(crc ^ byte) & 0xFFU] ^ crc >> 8U;
  return ~crc;
}

}  // namespace kernmark
