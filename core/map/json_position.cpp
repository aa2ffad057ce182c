#include "core/map/json_position.hpp"

#include <algorithm>

namespace kernmark {
namespace {

std::size_t next_token(std::string_view json, std::size_t offset) {
  while ((offset = json.find_first_not_of(" \t\r\n,:", offset)) != std::string_view::npos) {
    const std::string_view rest = json.substr(offset);
    if (!rest.starts_with("//") && !rest.starts_with("/*")) return offset;
    const std::string_view terminator = rest.starts_with("//") ? "\n" : "*/";
    offset = json.find(terminator, offset + 2);
    if (offset == std::string_view::npos) break;
    offset += terminator.size();
  }
  return json.size();
}

std::size_t end_of_token(std::string_view json, std::size_t start) {
  if (std::string_view("[]{}").find(json[start]) != std::string_view::npos) return start + 1;
  if (json[start] != '"') return json.find_first_of(" \t\r\n,]}/", start + 1);
  std::size_t end = start + 1;
  while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
  return end + 1;
}

}  // namespace

TokenCursor::TokenCursor(std::string_view json) : json_(json), offset_(next_token(json, 0)) {}

void TokenCursor::advance() {
  ++token_;
  if (offset_ < json_.size()) offset_ = next_token(json_, end_of_token(json_, offset_));
}

std::size_t TokenCursor::offset_of(std::size_t token) {
  while (token_ < token) advance();
  return offset_;
}

std::string_view TokenCursor::object_at(std::size_t token) {
  const std::size_t start = offset_of(token);
  if (json_[start] != '{') return {};
  for (std::size_t open = 1; open > 0;) {
    advance();
    if (json_[offset_] == '{') ++open;
    if (json_[offset_] == '}') --open;
  }
  return json_.substr(start, offset_ + 1 - start);
}

std::string line_and_column(std::string_view json, std::size_t offset) {
  const std::string_view before = json.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
  return std::to_string(std::count(before.begin(), before.end(), '\n') + 1) + ":" +
         std::to_string(std::count_if(line.begin(), line.end(), starts_character) + 1);
}

std::size_t first_stray_slash(std::string_view json) {
  std::size_t start = next_token(json, 0);
  while (start < json.size() && json[start] != '/') start = next_token(json, end_of_token(json, start));
  return start;
}

bool is_inside_string(std::string_view json, std::size_t offset) {
  for (std::size_t start = next_token(json, 0); start < offset;) {
    const std::size_t end = end_of_token(json, start);
    if (end > offset) return json[start] == '"';
    start = next_token(json, end);
  }
  return false;
}

std::string explain_syntax_error(std::string_view json, std::size_t offset) {
  if (next_token(json, 0) == json.size()) return "the file is empty";
  if (offset >= json.size()) return "the file ends in the middle of the map; it was cut off";
  const std::string_view rest = json.substr(offset);
  const std::size_t previous = json.substr(0, offset).find_last_not_of(" \t\r\n");
  if ((rest[0] == ']' || rest[0] == '}') && previous != std::string_view::npos && json[previous] == ',') {
    return std::string("a trailing comma stands before '") + rest[0] + "'; remove it";
  }
  if (rest[0] == '\'' || rest.starts_with("\u201C") || rest.starts_with("\u201D")) {
    return "JSON strings take plain double quotes";
  }
  if (rest.starts_with("```")) return "a Markdown fence stands here; remove it";
  for (const std::string_view word : {"NaN", "Infinity"}) {
    if (rest.starts_with(word))
      return "JSON has no " + std::string(word) + "; give a number, or leave the key out";
  }
  for (const std::string_view word : {"True", "False", "None"}) {
    if (rest.starts_with(word))
      return "JSON has no " + std::string(word) + "; its words are true, false and null";
  }
  if (offset > 0 && first_stray_slash(json) == offset - 1)
    return "comments start with // or /*, not with one slash";
  if (rest[0] == '#') return "comments start with // or /*, not with #";
  if (rest.starts_with("\u00A0")) return "a no-break space stands here; use a plain space";
  return {};
}

}  // namespace kernmark
