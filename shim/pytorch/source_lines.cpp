#include "shim/pytorch/source_lines.hpp"

#include <map>
#include <mutex>

#include "core/formats/source_line.hpp"

namespace kernmark::pytorch {

const SourceLine* source_line(const std::string& file, int line, const SourceLine* users) {
  static constinit std::mutex mutex;
  static auto* const lines = new std::map<std::tuple<std::string, int, const SourceLine*>, SourceLine>;
  const SourceLine* alone = users ? source_line(file, line, nullptr) : nullptr;
  const std::lock_guard lock(mutex);
  SourceLine& known = (*lines)[{file, line, users}];
  if (!known.shown)
    known = {settings.shim->intern(shown_source(file, line, settings.current_folder)),
             source_attributes(file, line, users ? users->shown->view : ""), alone ? alone : &known,
             users ? users->shown : nullptr};
  return &known;
}

}  // namespace kernmark::pytorch
