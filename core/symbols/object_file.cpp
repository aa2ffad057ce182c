#include "core/symbols/object_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace kernmark {

std::unique_ptr<ObjectFile> ObjectFile::open(const std::string& path) {
  elf_version(EV_CURRENT);
  // A path from a trace may name anything by now, and opening a pipe would wait for its writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<ObjectFile> file(new ObjectFile(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr)));
  const bool is_readable = elf_kind(file->elf()) == ELF_K_ELF && elf_cntl(file->elf(), ELF_C_FDREAD) == 0;
  close(descriptor);
  return is_readable ? std::move(file) : nullptr;
}

std::string_view ObjectFile::build_id_bytes() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf(), &bytes);
  return size > 0 ? std::string_view(static_cast<const char*>(bytes), size) : std::string_view();
}

std::string ObjectFile::build_id() const {
  std::string text;
  for (const char byte : build_id_bytes()) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

void ObjectFile::read_symbols() {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
      continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; data && gelf_getsym(data, index, &symbol); ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0)
        continue;
      if (const char* name = elf_strptr(elf(), header.sh_link, symbol.st_name))
        symbols_.push_back({symbol.st_value, symbol.st_size, name});
    }
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::start);
}

std::string_view ObjectFile::function_at(std::uint64_t address) {
  if (!std::exchange(has_read_symbols_, true)) read_symbols();
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  if (after == symbols_.begin()) return {};
  const Symbol& symbol = *std::prev(after);
  return address - symbol.start < symbol.size ? symbol.name : "";
}

}  // namespace kernmark
