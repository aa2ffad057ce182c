#pragma once

#include <istream>

#include "analysis/readers/trace.hpp"

namespace kernmark {

bool is_recording(std::string_view head);

// Reads one period, up to its last whole block; what is missing is named in Trace::gaps. Throws TraceError.
Trace read_recording(std::istream& file, TextPool& pool);

}  // namespace kernmark
