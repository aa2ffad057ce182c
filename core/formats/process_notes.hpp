// Facts about a whole process. The shim hands them to the report inside the trace, as registered strings. One
// trace can hold the strings of several processes, so each note names its own.
#pragma once

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>

namespace kernmark {

inline constexpr std::string_view kProcessNotePrefix = "kernmark-process-1 ";

// What has ended a process's steps. Traces store the numbers. Where a process has both, the higher one
// counts.
enum class StepEnder : std::uint8_t { unknown = 0, optimizers = 1, program = 2, profiler = 3 };

struct ProcessNote {
  static constexpr std::string_view kRank = "rank";
  static constexpr std::string_view kStepEnder = "steps";
  // The first step that --steps has not asked for.
  static constexpr std::string_view kEndOfSteps = "until";
  // Each period is one step in so many, and has the ranges of those since the period before.
  static constexpr std::string_view kEvery = "every";

  std::uint32_t process = 0;
  std::string key;
  std::uint64_t value = 0;
};

inline std::string encode_process_note(const ProcessNote& note) {
  return std::string(kProcessNotePrefix) + std::to_string(note.process) + " " + note.key + " " +
         std::to_string(note.value);
}

// Gives nothing for any other text.
inline std::optional<ProcessNote> decode_process_note(std::string_view text) {
  if (!text.starts_with(kProcessNotePrefix)) return std::nullopt;
  std::istringstream words(std::string(text.substr(kProcessNotePrefix.size())));
  ProcessNote note;
  return words >> note.process >> note.key >> note.value ? std::optional(note) : std::nullopt;
}

}  // namespace kernmark
