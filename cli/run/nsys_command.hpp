#pragma once

#include "analysis/system/process.hpp"

namespace kernmark {

// Such as "2025.3.2", or empty if nsys will not say.
std::string nsys_version(const std::filesystem::path& nsys);

// The viewer of 2025.3 hangs on the tooltip of a projected range that has a payload; that of 2026.1 does not.
inline bool shows_source_tooltips(const std::string& version) { return version >= "2026.1"; }

// `nsys profile` and its flags. The user's replace kernmark's of the same name.
Command nsys_command(const std::filesystem::path& nsys, const std::string& version,
                     const std::filesystem::path& trace, const Command& users_flags, bool waits_for_steps);

// nsys would not start the program if it cannot have the counters, so it is tried first, in the `scratch`
// folder. False, with a message, if that has failed.
bool add_gpu_metrics(Command& flags, const std::filesystem::path& nsys, const std::filesystem::path& scratch);

}  // namespace kernmark
