// Pieces that the text, CSV and JSON outputs share.
#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_writer.hpp"

namespace kernmark {

// Three significant digits and a unit, such as "1.25 ms" or "48.0 TFLOP/s".
std::string duration_text(double nanoseconds);
// For a prediction: one decimal fewer.
std::string rough_duration_text(double nanoseconds);
std::string rate_text(double per_second, std::string_view unit);
std::string percent_text(double part, double whole);
// At most a line's worth of a name. The middle goes, since generated names differ at their end.
inline constexpr std::size_t kLongestName = 100;
std::string shortened(std::string_view name);

using Cells = std::vector<std::string>;

// For a terminal. All columns but the last are right-aligned; one with only a heading is left out.
void print_table(std::ostream& out, const std::vector<Cells>& rows_with_heading);

// A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_text(std::string_view text);
void print_csv_line(std::ostream& out, const Cells& cells);

}  // namespace kernmark
