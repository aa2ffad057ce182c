#include "match/catalog.hpp"

#include <functional>

#include "map/files.hpp"
#include "map/kernel_name.hpp"
#include "map/parser.hpp"

namespace kernmark {

CompiledMap::CompiledMap(Map map) : kernels(std::move(map.kernels)) {
  for (Program& program : map.programs) routes.push_back(std::make_unique<Route>(std::move(program)));
}

std::shared_ptr<const CompiledMap> load_compiled_map(const std::string& path, TextPool& pool) {
  Map map = load_map(path, pool);
  try {
    return std::make_shared<CompiledMap>(std::move(map));
  } catch (const MapError& error) {
    throw MapError(path + ": " + error.what());
  }
}

Catalog::Catalog(std::vector<std::shared_ptr<const CompiledMap>> maps, bool infers_hinted_programs)
    : maps_(std::move(maps)) {
  for (const auto& map : maps_) {
    for (const auto& route : map->routes) {
      if (route->program().is_hinted && !infers_hinted_programs) continue;
      routes_.push_back(route.get());
      for (const Place& place : route->places())
        uses_of(place.site->kernel).anywhere.add(place.label(), place.site);
      for (const Place* first : route->start().next) uses_of(first->site->kernel).starts.push_back(first);
    }
    for (const Site& site : map->kernels) {
      Uses& uses = uses_of(site.kernel);
      (site.image ? uses.listed_by_image[site.image->view] : uses.listed).add(label_of(nullptr, site), &site);
    }
  }
  std::sort(routes_.begin(), routes_.end(), std::less<>{});
}

Catalog::Uses& Catalog::uses_of(const Text* name) {
  Uses& uses = uses_[name->view];
  if (!uses.name && name->view[0] == kPatternMark) patterns_.push_back(name);
  uses.name = name;
  return uses;
}

KernelFacts Catalog::look_up(const std::string& driver_name, std::string_view image) const {
  KernelFacts facts;
  if (uses_.empty()) return facts;
  std::vector<std::string> aliases = name_aliases(driver_name);
  const std::size_t exact_names = aliases.size();
  for (const Text* pattern : patterns_) {
    const auto fits = [&](const std::string& name) { return fits_pattern(pattern->view.substr(1), name); };
    if (std::any_of(aliases.begin(), aliases.begin() + static_cast<std::ptrdiff_t>(exact_names), fits))
      aliases.emplace_back(pattern->view);
  }
  bool is_listed_by_name = false;
  for (const std::string& alias : aliases) {
    const auto found = uses_.find(alias);
    if (found == uses_.end()) continue;
    const Uses& uses = found->second;
    facts.names.push_back(uses.name);
    facts.starts.insert(facts.starts.end(), uses.starts.begin(), uses.starts.end());
    facts.anywhere.add(uses.anywhere);
    // An entry with the very name wins over patterns.
    if (alias[0] == kPatternMark && is_listed_by_name) continue;
    if (!uses.listed_by_image.contains(image)) facts.listed.add(uses.listed);
    for (const auto& [its_image, entries] : uses.listed_by_image) {
      if (image.empty() || its_image == image) facts.listed.add(entries);
    }
    if (alias[0] != kPatternMark) is_listed_by_name = facts.listed.has_any;
  }
  facts.anywhere.add(facts.listed);
  return facts;
}

bool Catalog::holds(const Route* route) const {
  return std::binary_search(routes_.begin(), routes_.end(), route, std::less<>{});
}

}  // namespace kernmark
