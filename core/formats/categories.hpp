#pragma once

#include <cstdint>

namespace kernmark {

// The values are the NVTX categories.
enum class Level : std::uint8_t { program = 1, phase, scope, buffer, kernel };

inline constexpr Level kLevels[] = {Level::program, Level::phase, Level::scope, Level::buffer, Level::kernel};

constexpr const char* level_name(Level level) {
  constexpr const char* kNames[] = {"program", "phase", "scope", "buffer", "kernel"};
  return kNames[static_cast<int>(level) - 1];
}

}  // namespace kernmark
