#include "attribution/profiles.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "attribution/attribute.hpp"
#include "attribution/warm_up.hpp"
#include "map/files.hpp"
#include "support/progress.hpp"
#include "support/wording.hpp"
#include "trace/open.hpp"

namespace kernmark {
namespace {

constexpr const char* kNoCudaData =
    ": the trace has no CUDA kernels or copies; profile with `nsys profile -t cuda,nvtx`, and check that the "
    "program uses the GPU while collection is on";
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

// Tells whether the trace has GPU work.
bool visit_trace(const std::string& file, const ReportMaps& maps, const ProfileSources& sources,
                 TextPool& pool, const std::function<void(const Profile&)>& visit) {
  Trace trace = open_trace(file, pool);
  check_for_whole_graphs(file, trace);
  const Matching matching = sources.maps.empty() ? Matching::unless_buffers_were_recorded : Matching::always;
  AttributionProblems problems;
  for (auto& [id, process] : trace.processes) {
    Profile profile = attribute(process, trace, maps, matching, pool, problems);
    profile.name = std::filesystem::path(file).stem().string() + ", pid " + std::to_string(id & 0xFFFFFFU);
    if (!skip_warm_up(profile, sources.skipped_invocations)) {
      throw TraceError(file + ": no program ran more than " + counted(sources.skipped_invocations, "time") +
                       ", so --skip leaves nothing");
    }
    visit(profile);
  }
  if (problems.replays_with_other_nodes > 0) {
    warn(file + ": in " + counted(problems.replays_with_other_nodes, "graph launch") +
         " the recorded kernels are not those that the shim saw; their node tables were not used");
  }
  return !trace.processes.empty();
}

}  // namespace

std::vector<std::string> ProfileSources::files() const {
  std::vector<std::string> all;
  for (const std::string& path : traces) std::ranges::copy(trace_files_at(path), std::back_inserter(all));
  for (const std::string& path : maps) std::ranges::copy(map_files_at(path), std::back_inserter(all));
  return all;
}

void for_each_profile(const ProfileSources& sources, TextPool& pool,
                      const std::function<void(const Profile&)>& visit) {
  const ReportMaps given_maps(sources.maps, pool);
  std::set<std::filesystem::path> done;
  std::vector<std::string> without_gpu_work;
  for (const std::string& path : sources.traces) {
    std::optional<ReportMaps> with_own_maps;
    if (is_folder(path + "/maps")) {
      std::vector<std::string> paths = sources.maps;
      paths.push_back(path + "/maps");
      with_own_maps.emplace(paths, pool);
    }
    for (const std::string& file : trace_files_at(path)) {
      if (!sources.only_files_named.empty() && owner_of(file) != sources.only_files_named) continue;
      if (!done.insert(std::filesystem::weakly_canonical(file)).second) continue;
      if (!visit_trace(file, with_own_maps ? *with_own_maps : given_maps, sources, pool, visit))
        without_gpu_work.push_back(file);
    }
  }
  if (without_gpu_work.size() == done.size())
    throw TraceError((done.empty() ? sources.traces : without_gpu_work).at(0) + kNoCudaData);
  for (const std::string& file : without_gpu_work) warn(file + kNoCudaData);
}

}  // namespace kernmark
