#include "cli/check_command.hpp"

#include <algorithm>
#include <functional>
#include <iostream>

#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/map/files.hpp"
#include "core/map/parser.hpp"
#include "core/match/catalog.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kProgramsShown = 40;

void describe(const Program& program) {
  const auto is_library_call = std::mem_fn(&Site::is_library_call);
  const auto& sites = program.sites;
  const auto library_calls =
      static_cast<std::size_t>(std::count_if(sites.begin(), sites.end(), is_library_call));
  std::cout << "  " << printable(program.name->view);
  if (program.phase) std::cout << " (" << printable(program.phase->view) << ")";
  std::cout << ": " << counted(sites.size(), "site") << ", " << counted(library_calls, "library call");
  if (library_calls == sites.size()) {
    std::cout << "; it names no kernel, so only hints can label it";
  } else if (const auto at_ends =
                 (std::find_if_not(sites.begin(), sites.end(), is_library_call) - sites.begin()) +
                 (std::find_if_not(sites.rbegin(), sites.rend(), is_library_call) - sites.rbegin())) {
    std::cout << ", " << at_ends << " of them at its ends, where only hints can label them";
  }
  std::cout << '\n';
}

void summarise(const std::string& file, const CompiledMap& map) {
  std::size_t sites = 0;
  for (const auto& route : map.routes) sites += route->program().sites.size();
  std::cout << printable(file) << ": ok: " << counted(map.routes.size(), "program") << " with "
            << counted(sites, "site") << ", " << counted(map.kernels.size(), "unordered kernel") << '\n';
  const std::size_t shown = std::min(map.routes.size(), kProgramsShown);
  for (std::size_t index = 0; index < shown; ++index) describe(map.routes[index]->program());
  if (shown < map.routes.size()) std::cout << "  and " << map.routes.size() - shown << " more\n";
}

// Tells whether `work` succeeded.
bool reporting_errors(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const MapError& error) {
    std::cout.flush();
    warn(error.what());
    return false;
  }
}

}  // namespace

int check_maps(const std::vector<std::string>& paths) {
  bool all_good = true;
  for (const std::string& path : paths) {
    std::vector<std::string> files;
    all_good &= reporting_errors([&] {
      files = map_files_at(path);
      if (files.empty()) throw MapError(path + ": the folder holds no *.json file");
    });
    for (const std::string& file : files) {
      all_good &= reporting_errors([&] {
        TextPool pool;
        summarise(file, *load_compiled_map(file, pool));
      });
    }
  }
  return all_good ? 0 : 1;
}

}  // namespace kernmark
