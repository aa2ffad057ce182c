#include "attribution/profiles.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "attribution/attribute.hpp"
#include "map/files.hpp"
#include "recorder/format.hpp"
#include "support/progress.hpp"
#include "support/wording.hpp"
#include "trace/open.hpp"

namespace kernmark {
namespace {

constexpr const char* kNoCudaData =
    ": the trace has no CUDA kernels or copies; profile with `nsys profile -t cuda,nvtx`, and check that the "
    "program uses the GPU while collection is on";
constexpr const char* kNothingRecorded = ": this period has no finished GPU work";
constexpr const char* kNodeTracingAdvice = "; profile with `--cuda-graph-trace=node` to see their kernels";

void check_for_whole_graphs(const std::string& file, const Trace& trace) {
  const auto has = [&](OperationKind kind) {
    return std::any_of(trace.names.begin(), trace.names.end(),
                       [&](const OperationName& name) { return name.kind == kind; });
  };
  if (!has(OperationKind::whole_graph)) return;
  if (!has(OperationKind::kernel))
    throw TraceError(file + ": the trace has whole-graph records only" + kNodeTracingAdvice);
  warn(file + ": CUDA graphs were recorded whole" + kNodeTracingAdvice);
}

// A folder from `kernmark run` has its maps inside, and one of its periods has them beside it.
std::optional<std::string> maps_of_run(const std::filesystem::path& trace) {
  const std::string folder =
      (trace.extension() == recording::kExtension ? trace.parent_path() : trace) / "maps";
  return is_folder(folder) ? std::optional(folder) : std::nullopt;
}

class TraceVisitor {
 public:
  TraceVisitor(const ProfileSources& sources, TextPool& pool,
               const std::function<void(const Profile&)>& visit)
      : sources_(sources), pool_(pool), visit_(visit) {}

  void read(const std::string& file, const ReportMaps& maps) {
    Trace trace = open_trace(file, pool_);
    check_for_whole_graphs(file, trace);
    for (const std::string& gap : trace.gaps) warn(std::string(file).append(": ").append(gap));
    if (trace.processes.empty())
      without_gpu_work_.push_back(file + (trace.recorded_process ? kNothingRecorded : kNoCudaData));
    const Matching matching =
        sources_.maps.empty() ? Matching::unless_buffers_were_recorded : Matching::always;
    AttributionProblems problems;
    for (auto& [id, process] : trace.processes) {
      Profile profile = attribute(process, trace, maps, matching, pool_, problems);
      profile.name = (trace.recorded_process ? owner_of(file) : std::filesystem::path(file).stem().string()) +
                     ", pid " + std::to_string(id & 0xFFFFFFU);
      profile.continues = trace.recorded_process && trace.recorded_process == recorded_process_;
      if (!profile.continues) begin_process(file);
      recorded_process_ = trace.recorded_process;
      warm_up_->remove_from(profile);
      visit_(profile);
    }
    if (problems.replays_with_other_nodes > 0) {
      warn(file + ": in " + counted(problems.replays_with_other_nodes, "graph launch") +
           " the recorded kernels are not those that the shim saw; their node tables were not used");
    }
  }

  void finish() const {
    if (!warm_up_)
      throw TraceError(without_gpu_work_.empty() ? sources_.traces.at(0) + kNoCudaData
                                                 : without_gpu_work_[0]);
    check_warm_up();
    for (const std::string& complaint : without_gpu_work_) warn(complaint);
  }

 private:
  void begin_process(const std::string& file) {
    check_warm_up();
    warm_up_.emplace(sources_.warm_up);
    first_file_ = file;
  }

  void check_warm_up() const {
    if (warm_up_ && !warm_up_->is_over())
      throw TraceError(first_file_ + ": " + warm_up_->why_nothing_stayed());
  }

  const ProfileSources& sources_;
  TextPool& pool_;
  const std::function<void(const Profile&)>& visit_;
  std::vector<std::string> without_gpu_work_;
  // Of the process that was read last.
  std::string first_file_;
  decltype(Trace::recorded_process) recorded_process_;
  std::optional<WarmUp> warm_up_;
};

}  // namespace

std::vector<std::string> ProfileSources::files() const {
  std::vector<std::string> all;
  for (const std::string& path : traces) std::ranges::copy(trace_files_at(path), std::back_inserter(all));
  for (const std::string& path : maps) std::ranges::copy(map_files_at(path), std::back_inserter(all));
  return all;
}

void for_each_profile(const ProfileSources& sources, TextPool& pool,
                      const std::function<void(const Profile&)>& visit) {
  TraceVisitor visitor(sources, pool, visit);
  std::map<std::vector<std::string>, ReportMaps> maps_by_paths;
  std::set<std::filesystem::path> done;
  for (const std::string& path : sources.traces) {
    std::vector<std::string> paths = sources.maps;
    if (const auto own = maps_of_run(path)) paths.push_back(*own);
    const ReportMaps& maps = maps_by_paths.try_emplace(paths, paths, pool).first->second;
    for (const std::string& file : trace_files_at(path)) {
      if (!sources.only_files_named.empty() && owner_of(file) != sources.only_files_named) continue;
      if (done.insert(std::filesystem::weakly_canonical(file)).second) visitor.read(file, maps);
    }
  }
  visitor.finish();
}

}  // namespace kernmark
