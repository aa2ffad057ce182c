// How the files in a folder from `kernmark run` are named.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernmark {

// Of the file in which `kernmark run` notes its command line, and so claims a folder.
inline constexpr const char* kCommandExtension = ".command";
// In its folder `code`.
inline constexpr const char* kStatementsName = "run-statements.json";

// Whose file it is in a folder from `kernmark run`: its name up to the first "." or "-", such as "rank0".
std::string owner_of(const std::filesystem::path& file);
std::optional<unsigned> rank_of(const std::filesystem::path& file);

// These two go by the name alone. The second is false for the user's own files.
bool is_trace_file(const std::filesystem::path& file);
bool is_of_a_run(const std::filesystem::path& file);

// Orders file names by the numbers in them: rank2 comes before rank10.
bool comes_before(const std::string& a, const std::string& b);

// Those that `kernmark run` has left beside a trace of nsys.
std::vector<std::string> side_files_of(const std::filesystem::path& trace);

// Those with the clocks and counters that `kernmark run` or `kernmark record` has sampled beside a trace.
std::vector<std::string> gpu_sample_files_of(const std::filesystem::path& trace);

// The memory profiles in a run's folder, those beside one of its traces, or the one that is named.
std::vector<std::string> memory_files_at(const std::filesystem::path& path);

// One rank's failure is the job's.
std::optional<int> exit_status_of_job(const std::filesystem::path& folder);

}  // namespace kernmark
