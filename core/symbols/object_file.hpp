#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kernmark {

// An executable or a library on disk. It is mapped, and holds no file descriptor. Addresses are the file's
// own. Only one thread may use it at a time.
class ObjectFile {
 public:
  // Null if the file cannot be read, or is no ELF file.
  static std::unique_ptr<ObjectFile> open(const std::string& path);

  Elf* elf() const { return elf_.get(); }
  // Both are empty if the linker wrote none.
  std::string_view build_id_bytes() const;
  std::string build_id() const;
  // The symbol of the function that has the address in it, or the empty string.
  std::string_view function_at(std::uint64_t address);

 private:
  struct Symbol {
    std::uint64_t start;
    std::uint64_t size;
    const char* name;
  };

  explicit ObjectFile(Elf* elf) : elf_(elf, elf_end) {}
  void read_symbols();

  std::unique_ptr<Elf, decltype(&elf_end)> elf_;
  std::vector<Symbol> symbols_;  // by start
  bool has_read_symbols_ = false;
};

}  // namespace kernmark
