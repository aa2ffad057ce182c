// Sites' attributes, which a map holds as open JSON objects. docs/map-format.md lists the usual keys.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kernmark {

// Plain JSON on one line, in which "code_file" is an absolute path that can be opened from anywhere.
std::string resolved_attributes(std::string_view as_in_map, const std::filesystem::path& map);

// Copies the generated code that the sites of `map` point to, so that it is found from `copy`, a copy of the
// map. The copy itself cannot be changed to point there, since its bytes give the sites their ids.
void copy_code_files(const std::filesystem::path& map, const std::filesystem::path& copy);

}  // namespace kernmark
