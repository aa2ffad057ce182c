#include "cli/record_command.hpp"

#include <iostream>

#include "analysis/system/progress.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "cli/monitor/gpu_monitor.hpp"
#include "cli/run/closing_summary.hpp"
#include "cli/run/running_job.hpp"

namespace kernmark {

int record(const RecordRequest& request) {
  const RunningJob job(request.folder);
  const Nvml nvml;
  GpuMonitor monitor(
      nvml, std::filesystem::path(request.folder) / kOwnerOfRecords,
      request.samples_counters ? scratch_folders_in(request.folder) : std::vector<std::filesystem::path>{});
  const RunningJob::Recording recording =
      job.record(std::chrono::milliseconds(static_cast<std::int64_t>(1000 * request.seconds)));
  const bool awaits_counters = monitor.stop() && request.samples_counters;
  for (const std::string& problem : recording.problems) warn(problem);
  if (recording.files.empty()) {
    throw std::runtime_error(request.folder + (recording.problems.empty()
                                                   ? ": the job launched nothing in that time"
                                                   : ": nothing was recorded"));
  }
  const std::string folder = job.gather(recording.files);
  TextPool pool;
  Explanation explanation;
  read_tables({.traces = {folder}, .maps = job.given_maps()}, StepChoice::steady(), pool, {&explanation});
  print_explanation(std::cout, explanation);
  std::cout.flush();
  if (awaits_counters) warn_if_no_step_has_counters(explanation);
  warn("for the full report: kernmark report " + folder);
  return recording.problems.empty() ? 0 : 1;
}

}  // namespace kernmark
