#include "analysis/attribution/report_maps.hpp"

#include "core/map/files.hpp"

namespace kernmark {
namespace {

// In a key: whatever the scope is. A user's scopes may stand before a site's own.
constexpr Scope kAnyScope{};

}  // namespace

ReportMaps::ReportMaps(const std::vector<std::string>& paths, TextPool& pool) {
  std::vector<std::shared_ptr<const CompiledMap>> maps;
  for (const std::string& path : paths) {
    for (const std::string& file : map_files_at(path)) maps.push_back(load_compiled_map(file, pool));
  }
  for (const auto& map : maps) {
    for (const auto& route : map->routes) {
      for (const Site& site : route->program().sites) add(route->program().name, site);
    }
    for (const Site& site : map->kernels) add(nullptr, site);
  }
  catalog_ = Catalog(std::move(maps), true);
}

void ReportMaps::add(const Text* program, const Site& site) {
  if (!site.buffer) return;
  for (const Scope* scope : {site.scope, &kAnyScope}) {
    Details& known =
        details_.try_emplace({program, site.phase, scope, site.buffer}, Details{site.source, site.work})
            .first->second;
    if (known.source != site.source) known.source = nullptr;
    if (known.work != site.work) known.work = {};
  }
}

void ReportMaps::complete(Context& context) const {
  const Label& label = context.label;
  if (!label.buffer || details_.empty()) return;
  for (const Key& key : {Key{label.program, label.phase, label.scope, label.buffer},
                         Key{label.program, label.phase, &kAnyScope, label.buffer},
                         Key{nullptr, label.phase, &kAnyScope, label.buffer}}) {
    const auto found = details_.find(key);
    if (found == details_.end()) continue;
    if (!context.source) context.source = found->second.source;
    if (context.work.empty()) context.work = found->second.work;
    return;
  }
}

}  // namespace kernmark
