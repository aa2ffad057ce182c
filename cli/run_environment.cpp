#include "cli/run_environment.hpp"

#include <fstream>

#include "cli/installation.hpp"
#include "cli/run/profiler_choice.hpp"
#include "cli/run/running_job.hpp"
#include "core/formats/record_requests.hpp"
#include "core/formats/recorder_control.hpp"
#include "core/formats/step_range.hpp"
#include "core/map/files.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// Both lists are separated by ":".
void set_path_list(const char* name, const std::string& first, const std::string& second) {
  setenv(name, (first + (first.empty() || second.empty() ? "" : ":") + second).c_str(), 1);
}

// LD_PRELOAD has no way to quote a space or a colon, and PYTHONPATH none for a colon.
fs::path without_any_of(const char* separators, const fs::path& path,
                        std::optional<TemporaryFolder>& for_links) {
  if (path.string().find_first_of(separators) == std::string::npos) return path;
  if (!for_links) for_links.emplace();
  fs::path link = for_links->path() / path.filename();
  fs::create_symlink(path, link);
  return link;
}

}  // namespace

void prepare_environment(const RunRequest& request, const RunFolder& folder,
                         std::optional<TemporaryFolder>& for_links) {
  for (const std::string& map : request.maps)
    set_path_list("KERNMARK_MAP", variable("KERNMARK_MAP"), fs::absolute(map));
  std::string given_maps;
  for (const std::string& path : split_path_list(variable("KERNMARK_MAP"))) {
    if (fs::exists(path)) append_item(given_maps, ":", fs::absolute(path).string());
  }
  std::ofstream(folder.scratch() / kGivenMapsName) << given_maps;
  if (!request.steps.empty()) setenv("KERNMARK_STEPS", request.steps.c_str(), 1);
  if (request.every > 1) setenv("KERNMARK_EVERY", std::to_string(request.every).c_str(), 1);
  set_path_list("KERNMARK_MAP", variable("KERNMARK_MAP"), folder.maps());
  setenv("KERNMARK_LIVE_MAPS", folder.maps().c_str(), 1);
  setenv("KERNMARK_LIVE_CODE", folder.code().c_str(), 1);
  setenv(recording::kScratchVariable, folder.scratch().c_str(), 1);
  if (request.records_shapes) setenv("KERNMARK_SHAPES", "on", 1);
  if (has_callers_library()) setenv("KERNMARK_CALLERS", "on", 0);
  set_path_list("LD_PRELOAD", variable("LD_PRELOAD"), without_any_of(" :", shim_library(), for_links));
  set_path_list("PYTHONPATH",
                without_any_of(":", python_package_parent(), for_links) / "kernmark" / "startup",
                variable("PYTHONPATH"));
  // GCC's ASan refuses to start after any preload; the shim replaces no allocator, so that is needless.
  set_path_list("ASAN_OPTIONS", "verify_asan_link_order=0", variable("ASAN_OPTIONS"));
}

void turn_recorder_on(const RunRequest& request, const RunFolder& folder) {
  for (const char* name : kInjectionVariables) setenv(name, recorder_library().c_str(), 1);
  setenv(recording::kStemVariable, folder.trace().c_str(), 1);
  const bool waits_for_step = !request.steps.empty() && parse_step_range(request.steps)->first > 1;
  if (request.waits_for_start || waits_for_step || request.every > 1)
    setenv(recording::kStartVariable, "manual", 1);
}

}  // namespace kernmark
