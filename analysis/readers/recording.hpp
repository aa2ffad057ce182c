#pragma once

#include <filesystem>
#include <istream>

#include "analysis/trace/trace.hpp"

namespace kernmark {

// Reads one period, up to its last whole block; what is missing is named in Trace::gaps. Throws TraceError.
Trace read_recording(std::istream& file, ReadContext& context);

// Of a .kmgpu file. Its one process has the samples and their GPUs, and its texts are not valid.
Trace read_gpu_samples(const std::filesystem::path& file);

// Adds the samples in the side files that `kernmark run` has left beside a trace of nsys.
void add_side_files(const std::filesystem::path& file, Trace& trace, ReadContext& context);

}  // namespace kernmark
