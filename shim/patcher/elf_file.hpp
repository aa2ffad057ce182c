#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kernmark {

// A function as the symbol table and the file have it.
struct ElfFunction {
  std::string_view name;
  std::uint64_t address;  // before loading
  std::uint64_t file_offset;
  std::span<const std::uint8_t> code;
};

// A mapped ELF file. One that is missing, stripped or damaged has no functions.
class ElfFile {
 public:
  explicit ElfFile(const char* path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  int descriptor() const { return descriptor_; }
  std::vector<ElfFunction> functions() const;

 private:
  // Empty if it does not lie inside the file.
  template <class Entry>
  std::span<const Entry> table(std::uint64_t offset, std::uint64_t count) const;

  int descriptor_;
  std::span<const std::uint8_t> bytes_;
};

}  // namespace kernmark
