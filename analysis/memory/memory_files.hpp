// Finds and reads the memory profiles that `kernmark run` leaves beside its traces.
#pragma once

#include "analysis/attribution/sources.hpp"
#include "analysis/memory/gpu_memory.hpp"

namespace kernmark {

// `sources` names run folders, traces in them, or the profiles themselves. Throws TraceError.
std::vector<GpuMemory> read_memory(const Sources& sources);

// Empty if it has no profile. One that is damaged gets a warning, since the trace is good without it.
std::vector<GpuMemory> memory_of(const Process& process);

}  // namespace kernmark
