#include "core/formats/source_line.hpp"

#include <algorithm>
#include <sstream>

#include "core/base/json_writer.hpp"

namespace kernmark {
namespace {

constexpr std::string_view kPackageFolders[] = {"/dist-packages/", "/site-packages/"};

}  // namespace

std::string shown_source(const std::string& file, std::int64_t line, const std::string& folder) {
  std::size_t start = !folder.empty() && file.starts_with(folder) ? folder.size() : file.rfind('/') + 1;
  for (const std::string_view packages : kPackageFolders) {
    if (const std::size_t found = file.find(packages); found != std::string::npos)
      start = found + packages.size();
  }
  return file.substr(start) + ":" + std::to_string(line);
}

bool is_of_package(std::string_view file) {
  // Libraries generate such code, and multiprocessing starts its workers with it.
  return file == "<string>" || std::ranges::any_of(kPackageFolders, [&](std::string_view folder) {
           return file.find(folder) != std::string_view::npos;
         });
}

std::string source_attributes(const std::string& file, std::int64_t line, std::string_view user_source) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  JsonWriter json(text);
  json.object([&] {
    json.key("source_file").text(file);
    json.key("source_line").integer(line);
    if (!user_source.empty()) json.key("user_source").text(user_source);
  });
  return std::move(text).str();
}

}  // namespace kernmark
