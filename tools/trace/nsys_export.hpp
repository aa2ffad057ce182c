#pragma once

#include <filesystem>

#include "trace/trace.hpp"

namespace kernmark {

// Reads what `nsys export --type sqlite` wrote. Throws TraceError.
Trace read_nsys_export(const std::filesystem::path& file, TextPool& pool);

}  // namespace kernmark
