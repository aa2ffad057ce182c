#pragma once

#include "analysis/findings/explanation.hpp"
#include "cli/run/run_folder.hpp"

namespace kernmark {

// What the emitters left in files with that extension: the first line of each, by the file's stem.
std::map<std::string, std::string> notes_in(const RunFolder& folder, const char* extension);

// The explanation of a step, and why, if much of the GPU time has no label. It also keeps the statements that
// launch.
void print_closing_summary(const RunFolder& folder, bool awaits_counters);
void warn_if_no_step_has_counters(const Explanation& explanation);

// False, with nothing printed, unless that has ended one of this rank's processes.
bool print_if_out_of_memory(const RunFolder& folder);

}  // namespace kernmark
