#include "shim/patcher/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace kernmark {

ElfFile::ElfFile(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (mapped != MAP_FAILED) bytes_ = {static_cast<const std::uint8_t*>(mapped), size};
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(const_cast<std::uint8_t*>(bytes_.data()), bytes_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

template <class Entry>
std::span<const Entry> ElfFile::table(std::uint64_t offset, std::uint64_t count) const {
  if (offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(Entry) ||
      offset % alignof(Entry) != 0)
    return {};
  return {reinterpret_cast<const Entry*>(bytes_.data() + offset), count};
}

std::vector<ElfFunction> ElfFile::functions() const {
  const auto header = table<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return {};
  const auto sections = table<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  std::vector<ElfFunction> found;
  for (const Elf64_Shdr& symbols : sections) {
    if (symbols.sh_type != SHT_SYMTAB || symbols.sh_link >= sections.size()) continue;
    const auto names = table<char>(sections[symbols.sh_link].sh_offset, sections[symbols.sh_link].sh_size);
    if (names.empty() || names.back() != '\0') continue;
    for (const Elf64_Sym& symbol : table<Elf64_Sym>(symbols.sh_offset, symbols.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx >= sections.size() ||
          symbol.st_name >= names.size())
        continue;
      const Elf64_Shdr& home = sections[symbol.st_shndx];
      const std::uint64_t inside = symbol.st_value - home.sh_addr;
      if ((home.sh_flags & SHF_EXECINSTR) == 0 || inside > home.sh_size ||
          symbol.st_size > home.sh_size - inside)
        continue;
      const auto code = table<std::uint8_t>(home.sh_offset + inside, symbol.st_size);
      if (!code.empty())
        found.push_back({&names[symbol.st_name], symbol.st_value, home.sh_offset + inside, code});
    }
  }
  return found;
}

}  // namespace kernmark
