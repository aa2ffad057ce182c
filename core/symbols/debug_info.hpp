#pragma once

#include <map>

#include "core/formats/call_stack.hpp"
#include "core/symbols/object_file.hpp"

namespace kernmark {

// All that one file says about an address. Reading DWARF takes time and memory, so it is left to the report.
class DebugInfo {
 public:
  explicit DebugInfo(std::unique_ptr<ObjectFile> file);

  // The entry with its name, file and line, as far as they are known, and then the functions that were
  // inlined at its address.
  std::vector<StackEntry> expand(const StackEntry& entry);

 private:
  std::unique_ptr<ObjectFile> file_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_;
  std::map<const Dwarf_CU*, std::vector<Dwarf_Die>> functions_;  // of each unit that was asked about
};

}  // namespace kernmark
