#pragma once

#include "cli/run/run_folder.hpp"

namespace kernmark {

// The folder in which the live emitters leave notes for `kernmark run`.
inline constexpr const char* kNotesVariable = "KERNMARK_NOTES";

// What the emitters left in files with that extension: the first line of each, by the file's stem.
std::map<std::string, std::string> notes_in(const RunFolder& folder, const char* extension);

// The top of the report, and why, if much of the GPU time has no label.
void print_closing_summary(const RunFolder& folder);

}  // namespace kernmark
