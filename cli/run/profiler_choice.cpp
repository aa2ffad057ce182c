#include "cli/run/profiler_choice.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "analysis/system/progress.hpp"
#include "core/base/paths.hpp"
#include "core/formats/recorder_control.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// vLLM forks its engine from such a script. nsys can follow a fork only at the risk of a deadlock.
bool imports_vllm(const std::string& word) {
  std::error_code missing;
  if (!word.ends_with(".py") || !fs::is_regular_file(word, missing)) return false;
  std::ifstream script(word);
  for (std::string line, first, second; std::getline(script, line);) {
    if (std::istringstream(line) >> first >> second && (first == "import" || first == "from") &&
        second.substr(0, second.find_first_of(".,;")) == "vllm")
      return true;
  }
  return false;
}

}  // namespace

Profiler choose_profiler(const RunRequest& request) {
  const bool needs_nsys = request.profiler == "nsys" || !request.nsys_flags.empty();
  if (request.profiler == "cupti" && needs_nsys)
    throw std::runtime_error("--nsys-args needs --profiler nsys");
  const bool needs_recorder = request.waits_for_start || request.every > 1;
  if (needs_recorder && (needs_nsys || request.profiler == "none"))
    throw std::runtime_error(std::string(request.every > 1 ? "--every" : "--paused") +
                             " needs --profiler cupti");
  if (request.profiler == "none" && (!request.steps.empty() || request.samples_counters))
    throw std::runtime_error(std::string(request.samples_counters ? "--counters" : "--steps") +
                             " needs a profiler");
  if (request.profiler == "none") return Profiler::none;
  // nsys's counters are coarser, and slower to read.
  const bool prefers_recorder = request.profiler == "cupti" || needs_recorder || request.samples_counters ||
                                std::ranges::any_of(request.command, imports_vllm);
  if ((needs_nsys || !prefers_recorder) && find_nsys()) return Profiler::nsys;
  if (needs_nsys) {
    throw std::runtime_error(
        "nsys was not found; put it on PATH (see `kernmark doctor`), or choose another --profiler");
  }
  for (const char* name : kInjectionVariables) {
    const std::string tool = variable(name);
    if (tool.empty() || fs::path(tool).filename() == recording::kLibrary) continue;
    warn("the recorder stands aside for the profiler in " + std::string(name) + ", " + tool);
    return Profiler::none;
  }
  return Profiler::cupti;
}

}  // namespace kernmark
