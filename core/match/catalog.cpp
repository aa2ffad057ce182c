#include "core/match/catalog.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <set>

#include "core/base/checksum.hpp"
#include "core/map/files.hpp"
#include "core/map/kernel_name.hpp"
#include "core/map/parser.hpp"

namespace kernmark {

CompiledMap::CompiledMap(Map map) : kernels(std::move(map.kernels)), attributes(std::move(map.attributes)) {
  std::size_t steps_left = Route::kStepsAllowed;
  for (Program& program : map.programs)
    routes.push_back(std::make_unique<Route>(std::move(program), steps_left));
}

std::shared_ptr<const CompiledMap> load_compiled_map(const std::string& path, TextPool& pool,
                                                     Attributes attributes) {
  Map map = load_map(path, pool, attributes);
  try {
    return std::make_shared<CompiledMap>(std::move(map));
  } catch (const MapError& error) {
    throw MapError(path + ": " + error.what());
  }
}

class Catalog::Part {
 public:
  // Apart, since few of a large program's kernels have any.
  struct RareUses {
    std::vector<const RoutePosition*> starts;
    SiteConsensus listed;
    std::map<std::string_view, SiteConsensus> listed_by_image;
  };

  struct Uses {
    const Text* name;
    SiteConsensus anywhere;
    std::unique_ptr<RareUses> rare;
  };

  Part(std::vector<std::shared_ptr<const CompiledMap>> its_maps, bool infers_hinted_programs)
      : maps(std::move(its_maps)) {
    for (const auto& map : maps) {
      for (const auto& route : map->routes) {
        if (!route->program().is_hinted || infers_hinted_programs) add(*route);
      }
      for (const Site& site : map->kernels) {
        RareUses& uses = rare_uses_of(site.kernel);
        (site.image ? uses.listed_by_image[site.image->view] : uses.listed)
            .add(label_of(nullptr, site), &site);
      }
    }
    std::sort(routes.begin(), routes.end(), std::less<>{});
  }

  const Uses* find(std::string_view name) const {
    const auto found = uses_by_name_.find(name);
    return found == uses_by_name_.end() ? nullptr : found->second;
  }

  std::vector<std::shared_ptr<const CompiledMap>> maps;
  std::vector<const Route*> routes;  // sorted
  std::vector<std::string_view> patterns;

 private:
  struct NameHash {
    std::size_t operator()(std::string_view name) const { return content_hash(name); }
  };

  void add(const Route& route) {
    routes.push_back(&route);
    for (const RoutePosition& position : route.positions())
      uses_of(position.site->kernel).anywhere.add(position.label(), position.site);
    for (const RoutePosition* first : route.start().next)
      rare_uses_of(first->site->kernel).starts.push_back(first);
  }

  Uses& uses_of(const Text* name) {
    Uses*& uses = uses_by_name_[name->view];
    if (!uses) {
      uses = &uses_.emplace_back(Uses{name});
      if (is_pattern(name->view)) patterns.push_back(name->view);
    }
    return *uses;
  }

  RareUses& rare_uses_of(const Text* name) {
    std::unique_ptr<RareUses>& rare = uses_of(name).rare;
    if (!rare) rare = std::make_unique<RareUses>();
    return *rare;
  }

  std::deque<Uses> uses_;
  boost::unordered_flat_map<std::string_view, Uses*, NameHash> uses_by_name_;
};

Catalog::Catalog(std::vector<std::shared_ptr<const CompiledMap>> maps, bool infers_hinted_programs)
    : infers_hinted_programs_(infers_hinted_programs) {
  if (!maps.empty()) parts_.push_back(std::make_shared<Part>(std::move(maps), infers_hinted_programs));
}

// A map is indexed again only when its part grows by half, which is logarithmically often.
Catalog Catalog::with(std::vector<std::shared_ptr<const CompiledMap>> maps) const {
  Catalog larger = *this;
  auto& parts = larger.parts_;
  for (; !parts.empty() && parts.back()->maps.size() < 2 * maps.size(); parts.pop_back())
    maps.insert(maps.begin(), parts.back()->maps.begin(), parts.back()->maps.end());
  if (!maps.empty()) parts.push_back(std::make_shared<Part>(std::move(maps), infers_hinted_programs_));
  return larger;
}

void Catalog::add_uses(std::string_view name, KernelFacts& facts) const {
  for (const auto& part : parts_) {
    const Part::Uses* uses = part->find(name);
    if (!uses) continue;
    if (facts.names.empty() || facts.names.back() != uses->name) facts.names.push_back(uses->name);
    facts.anywhere.add(uses->anywhere);
    if (uses->rare)
      facts.starts.insert(facts.starts.end(), uses->rare->starts.begin(), uses->rare->starts.end());
  }
}

// Entries with the kernel's own image win over those with none.
SiteConsensus Catalog::listed(std::string_view name, std::string_view image) const {
  SiteConsensus of_image;
  SiteConsensus otherwise;
  for (const auto& part : parts_) {
    const Part::Uses* uses = part->find(name);
    if (!uses || !uses->rare) continue;
    const auto& by_image = uses->rare->listed_by_image;
    otherwise.add(uses->rare->listed);
    if (image.empty()) {
      for (const auto& [any_image, entries] : by_image) otherwise.add(entries);
    } else if (const auto own = by_image.find(image); own != by_image.end()) {
      of_image.add(own->second);
    }
  }
  return of_image.has_any ? of_image : otherwise;
}

KernelFacts Catalog::look_up(const std::string& driver_name, std::string_view image) const {
  KernelFacts facts;
  if (empty()) return facts;
  const std::vector<std::string> aliases = name_aliases(driver_name);
  for (const std::string& alias : aliases) {
    add_uses(alias, facts);
    facts.listed.add(listed(alias, image));
  }
  // An entry with the very name wins over patterns.
  const bool is_listed_by_name = facts.listed.has_any;
  std::set<std::string_view> seen;
  for (const auto& part : parts_) {
    for (const std::string_view pattern : part->patterns) {
      if (!fits_any(pattern, aliases) || !seen.insert(pattern).second) continue;
      add_uses(pattern, facts);
      if (!is_listed_by_name) facts.listed.add(listed(pattern, image));
    }
  }
  facts.anywhere.add(facts.listed);
  return facts;
}

bool Catalog::holds(const Route* route) const {
  return std::ranges::any_of(parts_, [&](const auto& part) {
    return std::binary_search(part->routes.begin(), part->routes.end(), route, std::less<>{});
  });
}

}  // namespace kernmark
