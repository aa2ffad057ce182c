#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/step_range.hpp"
#include "shim/sinks/granularity.hpp"

namespace kernmark {

enum class LogLevel : std::uint8_t { quiet, info, debug };

// The environment variables. docs/reference/commands.md describes them.
struct Options {
  std::vector<std::string> map_paths;
  std::optional<Granularity> granularity;
  LogLevel log = LogLevel::quiet;
  bool patches_static_runtime = true;
  bool sends_sources = false;
  bool finds_callers = false;
  bool samples_host = false;
  bool follows_memory = true;
  std::optional<StepRange> steps;
  std::uint64_t every = 1;
  // What was wrong with the variables; their defaults apply.
  std::vector<std::string> complaints;
};

Options read_options();

}  // namespace kernmark
