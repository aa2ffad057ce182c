#include "shim/pytorch/source_lines.hpp"

#include <map>
#include <mutex>
#include <sstream>

#include "core/base/json_writer.hpp"

namespace kernmark::pytorch {
namespace {

// As the emitters shorten a path: from its package or from the current folder, or else to its name.
std::string shortened(const std::string& file) {
  for (const std::string_view library : {"/site-packages/", "/dist-packages/"}) {
    if (const std::size_t start = file.find(library); start != std::string::npos)
      return file.substr(start + library.size());
  }
  const std::string& folder = settings.current_folder;
  return file.substr(file.starts_with(folder) ? folder.size() : file.rfind('/') + 1);
}

std::string attributes_of(const std::string& file, int line) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  JsonWriter json(text);
  json.object([&] {
    json.key("source_file").text(file);
    json.key("source_line").integer(line);
  });
  return std::move(text).str();
}

}  // namespace

const SourceLine* source_line(const std::string& file, int line) {
  static constinit std::mutex mutex;
  static auto* const lines = new std::map<std::pair<std::string, int>, SourceLine>;
  const std::lock_guard lock(mutex);
  SourceLine& known = (*lines)[{file, line}];
  if (!known.shown)
    known = {settings.shim->intern(shortened(file) + ":" + std::to_string(line)), attributes_of(file, line)};
  return &known;
}

}  // namespace kernmark::pytorch
