#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace kernmark {

// As in "1.25 ms". Each unit is `factor` times the one before it.
inline std::string scaled(double value, std::span<const std::string_view> units, int digits = 3,
                          double factor = 1000) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= factor;
  const double size = std::abs(value);
  const int decimals = unit == 0 || size >= 99.95 ? 0 : std::max(digits - (size >= 9.995 ? 2 : 1), 0);
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace kernmark
