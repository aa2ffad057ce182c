#include "core/symbols/debug_info.hpp"

#include <dwarf.h>

#include <filesystem>

namespace kernmark {
namespace {

std::string text_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text ? text : "";
}

Dwarf_Word number_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

// Appends the functions around the address, outermost first. libdw's dwarf_getscopes misses those that are
// defined inside a namespace, or inside a function that does not hold their code, as a lambda is.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& found) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) > 0) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) found.push_back(child);
      find_functions(child, address, found);
      return true;
    }
    if (found.empty() && find_functions(child, address, found)) return true;
  }
  return false;
}

void set_line(StackEntry& entry, Dwarf_Die& unit, const char* file, Dwarf_Word line) {
  if (!file) return;
  entry.file = (std::filesystem::path(text_attribute(unit, DW_AT_comp_dir)) / file).lexically_normal();
  entry.line = static_cast<std::uint32_t>(line);
}

void add_inlined(Dwarf_Die& unit, Dwarf_Addr address, std::vector<StackEntry>& entries) {
  std::vector<Dwarf_Die> functions;
  find_functions(unit, address, functions);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (Dwarf_Die& function : functions) {
    if (dwarf_tag(&function) != DW_TAG_inlined_subroutine) continue;
    set_line(entries.back(), unit,
             dwarf_filesrc(files, number_attribute(function, DW_AT_call_file), nullptr, nullptr),
             number_attribute(function, DW_AT_call_line));
    std::string name = text_attribute(function, DW_AT_linkage_name);
    if (name.empty()) name = text_attribute(function, DW_AT_name);
    entries.push_back({name, entries[0].object, entries[0].build_id, address});
  }
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  if (int line = 0; dwarf_lineno(row, &line) == 0)
    set_line(entries.back(), unit, dwarf_linesrc(row, nullptr, nullptr), line);
}

}  // namespace

DebugInfo::DebugInfo(std::unique_ptr<ObjectFile> file)
    : file_(std::move(file)), dwarf_(dwarf_begin_elf(file_->elf(), DWARF_C_READ, nullptr), dwarf_end) {}

std::vector<StackEntry> DebugInfo::expand(const StackEntry& entry) {
  std::vector entries{entry};
  if (entry.function.empty()) entries[0].function = file_->function_at(entry.offset);
  // Clang writes no table of the units' addresses, which dwarf_addrdie needs.
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr;
       dwarf_get_units(dwarf_.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (dwarf_haspc(&unit, entry.offset) <= 0) continue;
    add_inlined(unit, entry.offset, entries);
    break;
  }
  return entries;
}

}  // namespace kernmark
