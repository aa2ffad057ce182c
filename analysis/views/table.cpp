#include "analysis/views/table.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "analysis/system/units.hpp"
#include "core/base/printable.hpp"

namespace kernmark {
namespace {

constexpr std::array<std::string_view, 4> kTimeUnits{"ns", "us", "ms", "s"};

}  // namespace

std::string duration_text(double nanoseconds) { return scaled(nanoseconds, kTimeUnits); }

std::string rough_duration_text(double nanoseconds) { return scaled(nanoseconds, kTimeUnits, 2); }

std::string rate_text(double per_second, std::string_view unit) {
  return scaled(per_second, std::array<std::string_view, 6>{"", "k", "M", "G", "T", "P"}) + std::string(unit);
}

std::string percent_text(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string shortened(std::string_view name) {
  if (name.size() <= kLongestName) return std::string(name);
  const auto start_of_character = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(name[at]) & 0xC0U) == 0x80U) --at;
    return at;
  };
  constexpr std::size_t kKept = (kLongestName - 3) / 2;
  return fmt::format("{}...{}", name.substr(0, start_of_character(kKept)),
                     name.substr(start_of_character(name.size() - kKept)));
}

void print_table(std::ostream& out, const std::vector<Cells>& rows) {
  const std::size_t last = rows.at(0).size() - 1;
  std::vector<std::size_t> widths(last);
  for (const Cells& row : std::span(rows).subspan(1)) {
    for (std::size_t column = 0; column < last; ++column) {
      if (!row[column].empty())
        widths[column] = std::max({widths[column], row[column].size(), rows[0][column].size()});
    }
  }
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < last; ++column) {
      if (widths[column] > 0)
        out << std::string(widths[column] - row[column].size(), ' ') << printable(row[column]) << "  ";
    }
    out << printable(row[last]) << '\n';
  }
}

std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  const bool needs_quotes = text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  std::string cell = is_formula ? "'" : "";
  for (const char c : valid_utf8(text)) cell.append(c == '"' ? 2 : 1, c);
  return needs_quotes ? '"' + cell + '"' : cell;
}

void print_csv_line(std::ostream& out, const Cells& cells) {
  for (const std::string& cell : cells) out << cell << (&cell == &cells.back() ? '\n' : ',');
}

}  // namespace kernmark
