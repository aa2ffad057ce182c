#include "analysis/attribution/sources.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/attribution/attributor.hpp"
#include "analysis/readers/open.hpp"
#include "analysis/readers/run_files.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/wording.hpp"
#include "core/formats/manifest.hpp"
#include "core/formats/recording.hpp"
#include "core/map/files.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNoCudaData =
    ": the trace has no CUDA kernels or copies; profile with `nsys profile -t cuda,nvtx` or "
    "ProfilerActivity.CUDA, and check that the program uses the GPU while collection is on";
constexpr const char* kNothingRecorded = ": this period has no finished GPU work";
constexpr const char* kNodeTracingAdvice = "; profile with `--cuda-graph-trace=node` to see their kernels";

bool is_in_run_folder(const fs::path& trace) {
  return trace.extension() == recording::kExtension ||
         fs::is_regular_file(trace.parent_path() / (owner_of(trace) + kCommandExtension));
}

// A folder from `kernmark run` has its maps inside, and one of its traces has them beside it.
std::optional<std::string> maps_of_run(const fs::path& trace) {
  const std::string folder =
      (is_in_run_folder(trace) && !is_folder(trace) ? trace.parent_path() : trace) / "maps";
  return is_folder(folder) ? std::optional(folder) : std::nullopt;
}

// The given maps that the run itself did not have. Its own have said all that they can.
std::vector<std::string> new_maps(const std::vector<std::string>& given,
                                  const std::optional<std::string>& own) {
  if (!own || given.empty()) return given;
  std::set<std::string> known;
  for (const std::string& file : map_files_at(*own)) known.insert(content_of(file));
  std::vector<std::string> files;
  for (const std::string& path : given) {
    std::ranges::copy_if(map_files_at(path), std::back_inserter(files),
                         [&](const std::string& file) { return !known.contains(content_of(file)); });
  }
  return files;
}

std::string where_it_stands(const Process& process, const Launch& unfinished) {
  std::string label;
  for (const Frame* frame : frames_in(unfinished.frame)) append_item(label, " > ", frame->name->view);
  if (!unfinished.op()) append_item(label, " > ", unfinished.name->readable->view);
  if (unfinished.source()) label += " (" + std::string(unfinished.source()->view) + ")";
  const std::string who =
      process.rank ? "rank " + std::to_string(*process.rank) : "process " + std::to_string(process.id);
  if (unfinished.device == kNotQueued) {
    return who + " waits on the host in " + label +
           ", as it does when the GPU's queue is full or a kernel is being loaded. The GPU is in an "
           "earlier launch";
  }
  return who + " is in " + label + ", which GPU " + std::to_string(unfinished.device) +
         " had not finished when the recording ended";
}

// The same for a process in a report, in its export and in a copy of either.
using Fingerprint = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

// Takes trace files in order, and hands on a table whenever a process has had its last period.
class TraceVisitor {
 public:
  TraceVisitor(const Sources& sources, TextPool& pool, Needs needs,
               const std::function<void(const LaunchTable&)>& take)
      : sources_(sources),
        context_{pool, needs.grids, needs.counters},
        range_names_(pool, needs.range_numbers),
        take_(take),
        symbols_(sources.symbols) {}

  void read(const std::string& file, ReportMaps& maps, Matching matching) {
    Trace trace = open_trace(file, context_);
    if (trace.processes.empty())
      without_gpu_work_.push_back(file + (trace.period ? kNothingRecorded : kNoCudaData));
    const auto was_read = [&](const auto& process) {
      const ProcessTrace::Overview& overview = process.second.overview();
      return !is_first_sight(file, {process.first, overview.operations, overview.checksum});
    };
    if (std::erase_if(trace.processes, was_read) > 0 && trace.processes.empty()) return;
    if (std::ranges::any_of(trace.processes,
                            [](const auto& process) { return process.second.overview().has_whole_graphs; }))
      warn(file + ": CUDA graphs were recorded whole" + kNodeTracingAdvice);
    for (const std::string& gap : trace.gaps) warn(std::string(file).append(": ").append(gap));

    AttributionProblems problems;
    for (auto& [id, process] : trace.processes) {
      Attributor& attributor = attributor_for(file, trace, id);
      attributor.add(process, trace, maps, matching, problems);
      for (const auto& [stream, launch] : std::exchange(problems.unfinished, {}))
        warn(where_it_stands(attributor.process(), launch));
      process = {};
    }
    warn_of(problems, file);
  }

  void finish() {
    if (!attributor_)
      throw TraceError(without_gpu_work_.empty() ? sources_.traces.at(0) + kNoCudaData
                                                 : without_gpu_work_[0]);
    end_process();
    if (!has_visited_any_) throw TraceError(best_refusal_);
    for (const std::string& complaint : without_gpu_work_) warn(complaint);
    for (const std::string& path : symbols_.unused())
      warn(path +
           ": no call stack has code with its build id; --symbols needs a copy of the very build that ran");
  }

 private:
  // Two ranks are never one trace, however alike they are.
  bool is_first_sight(const std::string& file, const Fingerprint& fingerprint) {
    const std::optional<unsigned> rank = rank_of(file);
    std::set<std::optional<unsigned>>& ranks = ranks_by_fingerprint_[fingerprint];
    const bool is_first = ranks.empty() || (rank && !ranks.contains(rank) && !ranks.contains(std::nullopt));
    if (is_first) ranks.insert(rank);
    return is_first;
  }

  static void warn_of(const AttributionProblems& problems, const std::string& file) {
    if (problems.replays_with_other_nodes > 0) {
      warn(file + ": in " + counted(problems.replays_with_other_nodes, "graph launch") +
           " the recorded kernels are not those that the shim saw; their node tables were not used");
    }
    if (problems.misfit_kernels > 0) {
      warn(file + ": in graphs, the shim saw another name for " + counted(problems.misfit_kernels, "kernel") +
           "; the other kernels keep their labels");
    }
    if (problems.has_left_out_ranges) {
      warn(file + ": over " + std::to_string(kMaxScopeDepth) +
           " of the application's ranges and scopes are open at once, so some outer ones are left out; "
           "a pop may be missing");
    }
  }

  Attributor& attributor_for(const std::string& file, const Trace& trace, std::uint64_t global_id) {
    const bool goes_on = trace.period && period_ && trace.period->process == period_->process;
    period_ = trace.period;
    if (goes_on) return *attributor_;
    if (attributor_) end_process();
    const auto id = static_cast<std::uint32_t>(global_id & 0xFFFFFFU);
    // A launcher inside `kernmark run` gives its workers ranks of their own.
    const std::optional<unsigned> own_rank = trace.notes_of(id).rank;
    const std::string owner = own_rank && rank_of(file) ? "rank" + std::to_string(*own_rank)
                              : trace.period            ? owner_of(file)
                                                        : fs::path(file).stem().string();
    const fs::path folder = fs::path(file).parent_path();
    if (!exit_statuses_.contains(folder)) exit_statuses_[folder] = exit_status_of_job(folder);
    Process process{.name = owner + ", pid " + std::to_string(id),
                    .id = id,
                    .rank = own_rank ? own_rank : rank_of(file),
                    .trace = file,
                    .exit_status = is_in_run_folder(file) ? exit_statuses_[folder] : std::nullopt};
    attributor_.reset();
    attributor_ =
        std::make_unique<Attributor>(std::move(process), sources_.warm_up, context_, symbols_, range_names_);
    return *attributor_;
  }

  // A helper process, such as a data loader, runs no program, and must not cost the others their report.
  void end_process() {
    const LaunchTable* table = attributor_->finish();
    if (table && table->size() == 0) {
      without_gpu_work_.push_back(table->process.trace + kNothingRecorded);
      if (best_refusal_.empty()) best_refusal_ = without_gpu_work_.back();
      return;
    }
    if (table) {
      has_visited_any_ = true;
      return take_(*table);
    }
    const WarmUp& warm_up = attributor_->warm_up();
    const Process& process = attributor_->process();
    const std::string why = warm_up.why_nothing_stayed();
    if (best_refusal_.empty() || warm_up.has_seen_programs()) best_refusal_ = process.trace + ": " + why;
    without_gpu_work_.push_back(
        process.trace + ": " + process.name + " is left out, since " +
        (warm_up.has_seen_programs() ? why : "it ran no program that could end its warm-up"));
  }

  const Sources& sources_;
  ReadContext context_;
  RangeNames range_names_;
  const std::function<void(const LaunchTable&)>& take_;
  SymbolFiles symbols_;
  std::vector<std::string> without_gpu_work_;
  std::map<Fingerprint, std::set<std::optional<unsigned>>> ranks_by_fingerprint_;
  std::map<fs::path, std::optional<int>> exit_statuses_;  // by folder
  bool has_visited_any_ = false;
  std::string best_refusal_;
  // Of the process that was read last.
  std::optional<Period> period_;
  std::unique_ptr<Attributor> attributor_;
};

void warn_of_missing_ranks(const fs::path& folder) {
  const std::optional<Manifest> manifest = read_manifest(folder);
  if (!manifest && fs::exists(folder / kManifestName)) {
    warn((folder / kManifestName).string() +
         ": this is damaged, or from a newer kernmark, so missing ranks cannot be noticed");
  }
  if (manifest && !manifest->ranks.empty() && manifest->ranks.size() < manifest->job.size) {
    warn(folder.string() + ": only " + std::to_string(manifest->ranks.size()) + " of the job's " +
         counted(manifest->job.size, "rank") + " ran in this folder");
  }
}

}  // namespace

std::vector<std::string> Sources::files() const {
  std::vector<std::string> all = symbols;
  for (const std::string& path : traces) {
    for (const fs::path file : trace_files_at(path)) {
      all.insert(all.end(), {file, fs::path(file).replace_extension(".nsys-rep"),
                             file.parent_path() / (owner_of(file) + kCommandExtension)});
      std::ranges::copy(gpu_sample_files_of(file), std::back_inserter(all));
      if (file.extension() != recording::kExtension)
        std::ranges::copy(side_files_of(file), std::back_inserter(all));
    }
    std::ranges::copy(memory_files_at(path), std::back_inserter(all));
    if (const std::optional<std::string> own = maps_of_run(path))
      std::ranges::copy(map_files_at(*own), std::back_inserter(all));
  }
  for (const std::string& path : maps) std::ranges::copy(map_files_at(path), std::back_inserter(all));
  return all;
}

void read_launches(const Sources& sources, TextPool& pool, Needs needs,
                   const std::function<void(const LaunchTable&)>& take, const std::function<void()>& finish) {
  const Attributes attributes = needs.attributes ? Attributes::keep : Attributes::skip;
  std::map<std::vector<std::string>, ReportMaps> maps_by_paths;
  TraceVisitor visitor(sources, pool, needs, take);
  std::set<fs::path> done;
  std::vector<std::string> traces = sources.traces;
  // A shell puts rank10 before rank2.
  if (std::ranges::all_of(traces, [](const std::string& path) { return rank_of(path).has_value(); }))
    std::ranges::stable_sort(traces, comes_before);
  for (const std::string& path : traces) {
    const std::optional<std::string> own = maps_of_run(path);
    std::vector<std::string> paths = new_maps(sources.maps, own);
    const Matching matching = paths.empty() ? Matching::unless_buffers_were_recorded : Matching::always;
    if (own) paths.push_back(*own);
    ReportMaps& maps = maps_by_paths.try_emplace(paths, paths, pool, attributes).first->second;
    if (is_folder(path) && sources.only_files_named.empty()) warn_of_missing_ranks(path);
    for (const std::string& file : trace_files_at(path)) {
      if (!sources.only_files_named.empty() && owner_of(file) != sources.only_files_named) continue;
      if (done.insert(fs::weakly_canonical(file)).second) visitor.read(file, maps, matching);
    }
  }
  visitor.finish();
  finish();
}

}  // namespace kernmark
