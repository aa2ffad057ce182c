#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "map/model.hpp"

namespace kernmark {

// Throws MapError.
Map load_map(const std::string& path, TextPool& pool);

bool is_folder(const std::string& path);

// A folder's *.json files in name order; any other path is itself the one file. Throws MapError.
std::vector<std::string> map_files_at(const std::string& path);

// The entries of a list such as "a.json:maps".
std::vector<std::string> split_path_list(std::string_view list);

// Changes when the file changes, or when a folder's maps do. Takes no lock and allocates nothing.
std::uint64_t change_stamp(const char* path) noexcept;

}  // namespace kernmark
