#pragma once

#include <ostream>

#include "analysis/memory/gpu_memory.hpp"
#include "core/base/json_writer.hpp"

namespace kernmark {

// Each shows the fullest device, and lists the others. `all` is not empty.
void print_memory(std::ostream& out, const std::vector<GpuMemory>& all);
void print_memory_json(std::ostream& out, const std::vector<GpuMemory>& all);
void print_memory_html(std::ostream& out, const std::vector<GpuMemory>& all);

// For `explain`: one line, and the same as JSON keys.
std::string peak_and_headroom_text(const GpuMemory& memory);
void write_peak_and_headroom(JsonWriter& json, const GpuMemory& memory);

// The keys that the JSON and the page share.
void write_memory(JsonWriter& json, const std::vector<GpuMemory>& all);
// The sentences that the terminal and the page share.
std::vector<std::string> about_peak(const GpuMemory& memory);

}  // namespace kernmark
