#pragma once

#include "analysis/system/process.hpp"

namespace kernmark {

// The command line of `kernmark run`.
struct RunRequest {
  Command command;
  std::string folder;
  std::string profiler;  // empty for the default
  std::vector<std::string> maps;
  std::string steps;  // empty for all
  std::uint64_t every = 1;
  Command nsys_flags;
  bool records_shapes = false;
  bool samples_counters = false;
  bool force = false;
  bool waits_for_start = false;
};

}  // namespace kernmark
