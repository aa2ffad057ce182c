#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernmark {

bool is_folder(const std::string& path);

// The entries of a list such as "a.json:maps".
std::vector<std::string> split_path_list(std::string_view list);

}  // namespace kernmark
