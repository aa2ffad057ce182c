#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kernmark {

// Walks through JSON that a parser has accepted, to find where its tokens are. The parser itself only counts
// them, which costs less than keeping positions. Commas, colons and comments are no tokens.
class TokenCursor {
 public:
  explicit TokenCursor(std::string_view json);

  // Tokens are numbered from 0, and must be asked for in order.
  std::size_t offset_of(std::size_t token);
  // The object that begins at that token, or the empty string if something else does.
  std::string_view object_at(std::size_t token);

 private:
  void advance();

  std::string_view json_;
  std::size_t token_ = 0;
  std::size_t offset_;
};

// "LINE:COLUMN", both from 1; columns count characters.
std::string line_and_column(std::string_view json, std::size_t offset);

// The first "/" that is in no string and begins no comment, or the size of the text.
std::size_t first_stray_slash(std::string_view json);

// Whether `offset` is after the opening quote of a string, and not after its closing one. All before it must
// be valid.
bool is_inside_string(std::string_view json, std::size_t offset);

// Names the usual slip behind a syntax error at `offset`, or gives the empty string.
std::string explain_syntax_error(std::string_view json, std::size_t offset);

}  // namespace kernmark
