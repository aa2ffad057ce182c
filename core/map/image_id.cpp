#include "core/map/image_id.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "core/base/checksum.hpp"

namespace kernmark {
namespace {

// Larger images are libraries of kernels, whose loading should not wait for a checksum.
constexpr std::uint64_t kLargestImage = 16 << 20;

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
  std::array<char, 9> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x", crc32({static_cast<const char*>(image), size}));
  return digits.data();
}

}  // namespace kernmark
