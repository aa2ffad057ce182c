#include "map/image_id.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>

namespace kernmark {
namespace {

// Larger images are libraries of kernels, whose loading should not wait for a checksum.
constexpr std::uint64_t kLargestImage = 16 << 20;

// Written out because the shim may link nothing but glibc, and distributions' libz.a is not all
// position-independent.
constexpr auto kCrcTable = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = table[byte] >> 1U ^ ((table[byte] & 1U) != 0 ? 0xEDB88320U : 0);
  }
  return table;
}();

}  // namespace

std::string image_id(const void* image) {
  // strncmp stops at the end of a short text.
  if (!image || std::strncmp(static_cast<const char*>(image), ELFMAG "\2", SELFMAG + 1) != 0) return {};
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  // A cubin ends with its header tables.
  const std::uint64_t size = std::max(header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize,
                                      header.e_phoff + std::uint64_t{header.e_phnum} * header.e_phentsize);
  if (size > kLargestImage) return {};
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : std::span(static_cast<const unsigned char*>(image), size))
    crc = kCrcTable[(crc ^ byte) & 0xFFU] ^ crc >> 8U;
  std::array<char, 9> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x", ~crc);
  return digits.data();
}

}  // namespace kernmark
