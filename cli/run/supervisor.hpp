#pragma once

#include "analysis/system/process.hpp"

namespace kernmark {

// A profiler's command line, to which the program's is appended.
struct Wrapper {
  Command words;
  // Where the program's process id appears once the wrapper has started it.
  std::filesystem::path pid_file;
};

// From now on a closed stderr does not end this process. The program that is run later does not inherit that.
void survive_closed_pipes();

// Runs the program to its end, and gives its status as a shell would. It gets each signal once, whether that
// is sent to this process or to its group.
int supervise(const Command& program, const std::optional<Wrapper>& wrapper);

}  // namespace kernmark
