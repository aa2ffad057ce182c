#pragma once

#include <map>
#include <set>

#include "core/symbols/debug_info.hpp"

namespace kernmark {

// The executables and libraries from which a report adds names, inlined functions and lines to call stacks. A
// file is used only if it has the build id of the one that ran, so a program that was built again since then
// gives no wrong line.
class SymbolFiles {
 public:
  // Takes the files and folders of --symbols. Throws TraceError.
  explicit SymbolFiles(const std::vector<std::string>& paths);

  CallStack expand(const CallStack& stack);
  // Those paths that had nothing for any stack so far.
  std::vector<std::string> unused() const { return {unused_.begin(), unused_.end()}; }

 private:
  struct Given {
    std::string file;
    std::string path;  // as the user wrote it
  };

  bool add(const std::string& file, const std::string& path);
  // Null if there is none.
  DebugInfo* file_for(const StackEntry& entry);

  std::map<std::string, Given> given_;  // by build id, as is the next
  std::map<std::string, std::unique_ptr<DebugInfo>> open_;
  std::map<std::pair<std::string, std::uint64_t>, std::vector<StackEntry>> expanded_;
  std::set<std::string> unused_;
};

}  // namespace kernmark
