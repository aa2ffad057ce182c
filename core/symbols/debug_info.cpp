#include "core/symbols/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>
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

template <class Visit>
void for_each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
    visit(child);
}

// libdw's dwarf_getscopes misses functions that are defined inside a namespace, or inside a function that
// does not hold their code, as a lambda is.
void list_functions(Dwarf_Die& parent, std::vector<Dwarf_Die>& functions) {
  for_each_child(parent, [&](Dwarf_Die& child) {
    const bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
    if (has_code && dwarf_tag(&child) == DW_TAG_subprogram) functions.push_back(child);
    list_functions(child, functions);
  });
}

// Outermost first.
void list_inlined(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& inlined) {
  for_each_child(parent, [&](Dwarf_Die& child) {
    if (dwarf_haspc(&child, address) <= 0) return;
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) inlined.push_back(child);
    list_inlined(child, address, inlined);
  });
}

void set_line(StackEntry& entry, Dwarf_Die& unit, const char* file, Dwarf_Word line) {
  if (!file) return;
  entry.file = (std::filesystem::path(text_attribute(unit, DW_AT_comp_dir)) / file).lexically_normal();
  entry.line = static_cast<std::uint32_t>(line);
}

void add_inlined(Dwarf_Die& unit, std::vector<Dwarf_Die>& functions, std::vector<StackEntry>& entries) {
  const Dwarf_Addr address = entries[0].offset;
  const auto outer =
      std::ranges::find_if(functions, [&](Dwarf_Die& each) { return dwarf_haspc(&each, address) > 0; });
  std::vector<Dwarf_Die> inlined;
  if (outer != functions.end()) list_inlined(*outer, address, inlined);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (Dwarf_Die& function : inlined) {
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
    const auto [functions, is_new] = functions_.try_emplace(at);
    if (is_new) list_functions(unit, functions->second);
    add_inlined(unit, functions->second, entries);
    break;
  }
  return entries;
}

}  // namespace kernmark
