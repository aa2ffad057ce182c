#include "shim/pytorch/source_lines.hpp"

#include <map>
#include <mutex>

#include "core/formats/source_line.hpp"

namespace kernmark::pytorch {

const SourceLine* source_line(const std::string& file, int line) {
  static constinit std::mutex mutex;
  static auto* const lines = new std::map<std::pair<std::string, int>, SourceLine>;
  const std::lock_guard lock(mutex);
  SourceLine& known = (*lines)[{file, line}];
  if (!known.shown)
    known = {settings.shim->intern(shown_source(file, line, settings.current_folder)),
             source_attributes(file, line)};
  return &known;
}

}  // namespace kernmark::pytorch
