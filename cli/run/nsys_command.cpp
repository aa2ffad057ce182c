#include "cli/run/nsys_command.hpp"

#include <algorithm>

#include "analysis/system/progress.hpp"
#include "cli/monitor/pm_sampling.hpp"
#include "core/formats/nvtx_names.hpp"

namespace kernmark {
namespace {

bool has_flag(const Command& flags, std::string_view name, std::string_view short_name = {}) {
  return std::any_of(flags.begin(), flags.end(), [&](std::string_view flag) {
    return flag.substr(0, flag.find('=')) == name || (!short_name.empty() && flag.starts_with(short_name));
  });
}

std::string output_flag(const std::filesystem::path& trace) {
  std::string flag = "--output=";
  for (const char c : trace.string()) flag.append(c == '%' ? 2 : 1, c);
  return flag;
}

// Releases after 2026.1 can project the ranges around a graph's capture onto its replays.
std::string graph_tracing(const std::filesystem::path& nsys, const std::string& version, bool starts_late) {
  const std::string mode = starts_late ? "nvtx-precapture" : "nvtx-live";
  const bool is_offered =
      version >= "2026.2" && run_captured({nsys, "profile", "--help"}).output.find(mode) != std::string::npos;
  return is_offered ? "node:" + mode : "node";
}

}  // namespace

std::string nsys_version(const std::filesystem::path& nsys) {
  const std::string said = run_captured({nsys, "--version"}).output;
  const std::size_t start = said.find("version 20");
  if (start == std::string::npos) return {};
  const std::string rest = said.substr(start + std::string_view("version ").size());
  return rest.substr(0, rest.find_first_not_of("0123456789."));
}

bool add_gpu_metrics(Command& flags, const std::filesystem::path& nsys,
                     const std::filesystem::path& scratch) {
  if (has_flag(flags, "--gpu-metrics-devices")) return true;
  const std::string flag = "--gpu-metrics-devices=cuda-visible";
  const Finished trial = run_captured({nsys, "profile", output_flag(scratch / "trial"), "--trace=none",
                                       "--sample=none", "--cpuctxsw=none", flag, "true"});
  if (trial.status == 0) {
    flags.push_back(flag);
    return true;
  }
  const bool lacks_privilege = trial.output.find("ERR_NVGPUCTRPERM") != std::string::npos;
  warn("the run goes on without counters: " +
       (lacks_privilege ? kCountersNeedPrivilege : "nsys has refused " + flag + ". " + kCountersMayBeTaken));
  return false;
}

Command nsys_command(const std::filesystem::path& nsys, const std::string& version,
                     const std::filesystem::path& trace, const Command& users_flags, bool waits_for_steps) {
  const bool has_own_range = has_flag(users_flags, "--capture-range", "-c");
  if (has_own_range && waits_for_steps)
    throw std::runtime_error("--steps is a capture range, so give nsys no other");
  if (has_flag(users_flags, "--output", "-o"))
    throw std::runtime_error("give the output folder to `kernmark run -o`, not to nsys");
  Command command{nsys, "profile", output_flag(trace)};
  if (!has_flag(users_flags, "--trace", "-t")) command.emplace_back("--trace=cuda,nvtx");
  if (!has_flag(users_flags, "--cuda-graph-trace"))
    command.push_back("--cuda-graph-trace=" + graph_tracing(nsys, version, has_own_range || waits_for_steps));
  if (waits_for_steps) {
    command.emplace_back("--capture-range=nvtx");
    command.push_back("--nvtx-capture=" + std::string(kStepWindow) + "@" + std::string(kDomain));
  }
  // These need privileges that containers lack, and slow the launching thread.
  if (!has_flag(users_flags, "--sample", "-s")) command.emplace_back("--sample=none");
  if (!has_flag(users_flags, "--cpuctxsw")) command.emplace_back("--cpuctxsw=none");
  // By default nsys kills the program when collection stops.
  if ((has_own_range || waits_for_steps) && !has_flag(users_flags, "--capture-range-end"))
    command.emplace_back("--capture-range-end=stop");
  // nsys 2025.3 cannot import a trace with JAX 0.11's ranges.
  const bool picks_domains =
      has_flag(users_flags, "--nvtx-domain-exclude") || has_flag(users_flags, "--nvtx-domain-include");
  if (!picks_domains && version.starts_with("2025.3.")) command.emplace_back("--nvtx-domain-exclude=TSL");
  command.insert(command.end(), users_flags.begin(), users_flags.end());
  return command;
}

}  // namespace kernmark
