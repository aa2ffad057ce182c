// How `kernmark record` and the processes of a job talk. They use files alone, so that it works across hosts
// that share the job's folder. docs/internals/recordings.md describes them.
#pragma once

#include <array>
#include <climits>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernmark::recording {

// A folder inside the job's, for what one rank's processes tell the command. It lasts as long as that rank.
inline constexpr const char* kScratchVariable = "KERNMARK_NOTES";

// In the job's folder.
inline constexpr const char* kRequestName = ".request";
// In a scratch folder, after a process's id and a hash of its host and container. A process holds a lock on
// the first for as long as it lives.
inline constexpr const char* kAliveExtension = ".alive";
inline constexpr const char* kAnswerExtension = ".answer";
// Asks the process to write what it has, since it is about to end. It removes the file when it is done.
inline constexpr const char* kSaveExtension = ".save";
// In a scratch folder, after the UUID of a GPU that has been recorded. It holds the path of the recorder's
// CUPTI.
inline constexpr const char* kGpuInUseExtension = ".gpu";

struct Request {
  std::string id;  // one word, which no earlier request had
  std::uint64_t milliseconds = 0;
};

struct Answer {
  std::string request;
  bool is_done = false;
  bool is_recorder_off = false;
  std::vector<std::string> files;  // their names in the job's folder
};

// Readers see a whole file or none. These throw if it cannot be written.
void write_request(const std::filesystem::path& job, const Request& request);
void write_answer(const std::filesystem::path& file, const Answer& answer);
// Nothing unless the folder's owner has made it.
std::optional<Request> read_request(const std::filesystem::path& job);
// Empty if there is none.
Answer read_answer(const std::filesystem::path& file);

// Makes the file, and holds a lock on it until the descriptor is closed. A forked child does not inherit
// that.
int hold_alive_lock(const char* alive_file);

// These two are safe in a signal handler.
using PathBuffer = std::array<char, PATH_MAX>;
PathBuffer file_of_process(const char* scratch, int process, const char* extension) noexcept;
// Never for the caller's own file, since closing it gives up the lock.
bool is_alive(const char* alive_file) noexcept;

}  // namespace kernmark::recording
