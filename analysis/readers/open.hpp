#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/readers/trace.hpp"

namespace kernmark {

// Of the file in which `kernmark run` notes its command line, and so claims a folder.
inline constexpr const char* kCommandExtension = ".command";

// The file itself, or the traces in a folder, each once. Throws TraceError.
std::vector<std::string> trace_files_at(const std::string& path);

// Whose file it is in a folder from `kernmark run`: its name up to the first "." or "-", such as "rank0".
std::string owner_of(const std::filesystem::path& file);
std::optional<unsigned> rank_of(const std::filesystem::path& file);

// Orders file names by the numbers in them: rank2 comes before rank10.
bool comes_before(const std::string& a, const std::string& b);

// Tells the kind of trace from its first bytes. Throws TraceError, which says what to do.
Trace open_trace(const std::string& file, TextPool& pool);

}  // namespace kernmark
