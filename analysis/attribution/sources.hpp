#pragma once

#include <functional>

#include "analysis/attribution/launch_table.hpp"
#include "analysis/attribution/warm_up.hpp"

namespace kernmark {

struct Sources {
  std::vector<std::string> traces;  // files, or folders from `kernmark run`
  std::vector<std::string> maps;
  std::vector<std::string> symbols;  // unstripped copies of what ran, or folders with them
  WarmUpRule warm_up;
  // Of one rank, while the others may still be writing: see owner_of.
  std::string only_files_named;

  // What the output must not replace.
  std::vector<std::string> files() const;
};

// What takes time or memory to read, so that a view has to ask for it.
struct Needs {
  bool grids = false;          // and blocks
  bool attributes = false;     // of sites
  bool range_numbers = false;  // labels such as "step 12", in the place of "step *"
  bool counters = false;

  Needs operator|(const Needs& other) const {
    return {grids || other.grids, attributes || other.attributes, range_numbers || other.range_numbers,
            counters || other.counters};
  }
};

// Reads and attributes one process at a time, gives `take` its table, and at last calls `finish`. Throws
// TraceError and MapError.
void read_launches(const Sources& sources, TextPool& pool, Needs needs,
                   const std::function<void(const LaunchTable&)>& take, const std::function<void()>& finish);

}  // namespace kernmark
