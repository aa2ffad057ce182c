#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/formats/categories.hpp"

namespace kernmark {

// An RGB colour that depends on the phase's text alone, so it is the same in every run.
constexpr std::uint32_t phase_colour(std::string_view phase) {
  if (phase.empty()) return 0x78909C;
  if (phase == "forward") return 0x2E9E4F;
  if (phase == "backward") return 0xE8710A;
  if (phase == "inference") return 0x1A73E8;
  if (phase == "recompute") return 0xC9A400;
  std::uint32_t hash = 2166136261U;  // FNV-1a: std::hash may change between releases
  for (const char c : phase) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  // Purples, reds and teals, apart from the colours above; the low bits tell all phases apart.
  constexpr std::array<std::uint32_t, 8> kOthers{0x9030E0, 0xD02080, 0x009090, 0xD03030,
                                                 0x5040B0, 0x906040, 0x00B0D0, 0xB060A0};
  return kOthers[(hash >> 24U) % kOthers.size()] | (hash & 0x0F0F0FU);
}

// ARGB: the phase's colour, paler at each finer level.
constexpr std::uint32_t range_colour(std::uint32_t phase_rgb, Level level) {
  const std::uint32_t eighths_white = static_cast<std::uint32_t>(level) - 1;
  std::uint32_t argb = 0xFF000000U;
  for (const std::uint32_t shift : {0U, 8U, 16U}) {
    const std::uint32_t channel = (phase_rgb >> shift) & 0xFFU;
    argb |= (channel + (0xFFU - channel) * eighths_white / 8) << shift;
  }
  return argb;
}

}  // namespace kernmark
