#pragma once

#include "support/process.hpp"

namespace kernmark {

// Such as "2025.3.2", or empty if nsys will not say.
std::string nsys_version(const std::filesystem::path& nsys);

// `nsys profile` and its flags. The user's replace kernmark's of the same name.
Command nsys_command(const std::filesystem::path& nsys, const std::filesystem::path& trace,
                     const Command& users_flags);

}  // namespace kernmark
