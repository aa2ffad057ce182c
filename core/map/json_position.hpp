#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kernmark {

// The first offset from `offset` on that is no white space, comment, comma or colon.
std::size_t next_token(std::string_view json, std::size_t offset);

// "LINE:COLUMN", both from 1; columns count characters.
std::string line_and_column(std::string_view json, std::size_t offset);

// Names the usual slip behind a syntax error at `offset`, or gives the empty string.
std::string explain_syntax_error(std::string_view json, std::size_t offset);

}  // namespace kernmark
