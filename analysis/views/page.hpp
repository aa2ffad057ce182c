#pragma once

#include <functional>
#include <ostream>

#include "core/base/json_writer.hpp"

namespace kernmark {

// Prints one of the pages in pages/, with its data in it. The result needs no other file.
void print_page(std::ostream& out, std::string_view page, const std::function<void(JsonWriter&)>& write_data);

// `measure` is what its widths are, such as "GPU time".
void print_flame_page(std::ostream& out, std::string_view measure,
                      const std::function<void(JsonWriter&)>& write_root);

}  // namespace kernmark
