#include "cli/run_command.hpp"

#include <csignal>
#include <cstring>

#include "analysis/attribution/site_attributes.hpp"
#include "analysis/system/progress.hpp"
#include "cli/installation.hpp"
#include "cli/monitor/gpu_monitor.hpp"
#include "cli/run/closing_summary.hpp"
#include "cli/run/host_facts.hpp"
#include "cli/run/iree_modules.hpp"
#include "cli/run/nsys_command.hpp"
#include "cli/run/profiler_choice.hpp"
#include "cli/run/supervisor.hpp"
#include "cli/run_environment.hpp"
#include "core/formats/memory_profile.hpp"
#include "core/formats/recording.hpp"
#include "core/map/files.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

constexpr int kCommandNotFound = 127;

// So that the folder alone gives the report its source lines, work and code. Faulty maps were named by the
// shim.
void keep_given_maps(const RunFolder& folder) {
  unsigned count = 0;
  for (const std::string& path : split_path_list(variable("KERNMARK_MAP"))) {
    std::error_code ignored;
    if (fs::equivalent(path, folder.maps(), ignored)) continue;
    for (const std::string& file : map_files_at(path)) {
      try {
        TextPool pool;
        load_map(file, pool);
        const fs::path copy = folder.maps() / ("run-given-" + std::to_string(++count) + ".json");
        write_whole(copy, content_of(file));
        copy_code_files(file, copy);
      } catch (const MapError&) {
        continue;
      } catch (const std::system_error& error) {
        warn(error.what() + ("; give the report --map " + file));
      }
    }
  }
}

// For a word that find_on_path did not find.
std::string why_it_cannot_run(const std::string& word) {
  if (is_folder(word)) return "this is a folder, not a program";
  std::error_code missing;
  if (!fs::exists(word, missing)) return "no such program";
  if (find_on_path("./" + word)) return "no such program on PATH; for the file here, write ./" + word;
  return "this file is not executable; " +
         (word.ends_with(".py") ? "write python " + word : "name its interpreter first, or use chmod +x");
}

std::string why_nothing_was_recorded(const RunRequest& request) {
  std::string steps = request.steps.empty() ? "" : "steps " + request.steps;
  if (request.every > 1)
    append_item(steps, ", in ", "a step whose number is a multiple of " + std::to_string(request.every));
  return steps.empty() ? "nothing was recorded"
                       : "nothing was recorded, since no process launched anything in " + steps +
                             ". A step ends with a PyTorch optimizer's step, or with kernmark.step()";
}

}  // namespace

int run_profiled(const RunRequest& request) {
  survive_closed_pipes();
  if (!find_on_path(request.command.at(0))) {
    warn(request.command[0] + ": " + why_it_cannot_run(request.command[0]));
    return kCommandNotFound;
  }
  for (const std::string& map : request.maps) {
    TextPool pool;
    for (const std::string& file : map_files_at(map)) load_map(file, pool);
  }
  const Profiler profiler = choose_profiler(request);

  const fs::path nsys = profiler == Profiler::nsys ? find_nsys().value() : fs::path();
  const std::string version = profiler == Profiler::nsys ? nsys_version(nsys) : "";

  Membership membership = membership_from_environment();
  const Nvml nvml;
  describe_host(membership.record, nvml);
  membership.record.command = request.command;
  membership.record.versions["kernmark"] = KERNMARK_VERSION;
  if (profiler == Profiler::nsys) membership.record.versions["nsys"] = version;
  const RunFolder folder(request.folder, request.force, std::move(membership));

  std::optional<Wrapper> wrapper;
  bool awaits_counters = request.samples_counters;
  if (profiler != Profiler::none) {
    setenv("KERNMARK_HOST_SAMPLES", "on", 0);
    setenv(kMemoryStemVariable, folder.trace().c_str(), 1);
  }
  if (profiler == Profiler::cupti) turn_recorder_on(request, folder);
  if (profiler == Profiler::nsys) {
    setenv(recording::kSideStemVariable, folder.trace().c_str(), 1);
    if (shows_source_tooltips(version)) setenv("KERNMARK_SOURCE_TOOLTIPS", "on", 0);
    Command flags = request.nsys_flags;
    // Each rank's nsys would ask for the same GPUs.
    awaits_counters =
        awaits_counters && folder.rank().value_or(0) == 0 && add_gpu_metrics(flags, nsys, folder.scratch());
    wrapper = {nsys_command(nsys, version, folder.trace(), flags, !request.steps.empty()),
               folder.scratch() / "pid"};
    // Signals go to the program itself, so a shell notes its id and then becomes it.
    wrapper->words.insert(wrapper->words.end(),
                          {"/bin/sh", "-c", R"(echo $$ >"$0"; exec "$@")", wrapper->pid_file});
  }
  std::optional<TemporaryFolder> for_links;
  prepare_environment(request, folder, for_links);
  map_iree_modules(request.command, emitters_command());
  std::optional<GpuMonitor> monitor;
  if (profiler != Profiler::none)
    monitor.emplace(nvml, folder.trace(),
                    std::vector<fs::path>(request.samples_counters ? 1 : 0, folder.scratch()));
  const int status = supervise(request.command, wrapper);
  awaits_counters = monitor && monitor->stop() && awaits_counters;

  try {
    folder.note_ending(status, notes_in(folder, ".version"));
    const bool is_first_rank = folder.rank().value_or(0) == 0;
    if (is_first_rank) keep_given_maps(folder);
    if ((status != 0 && print_if_out_of_memory(folder)) || !is_first_rank) return status;
    const bool awaits_trace =
        profiler == Profiler::cupti || (profiler == Profiler::nsys && !request.steps.empty());
    if (awaits_trace && !folder.has_trace() && status > kEndedBySignal && status < kEndedBySignal + NSIG) {
      warn(std::string("nothing was recorded before a signal ended the program: ") +
           strsignal(status - kEndedBySignal));
    } else if (awaits_trace && !folder.has_trace()) {
      warn(why_nothing_was_recorded(request));
    } else if (profiler != Profiler::none) {
      print_closing_summary(folder, awaits_counters);
    }
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return status;
}

}  // namespace kernmark
