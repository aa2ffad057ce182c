#include "core/match/hinted_run.hpp"

#include <utility>

#include "core/map/kernel_name.hpp"

namespace kernmark {

void HintedRun::begin(const Route& route, std::uint64_t invocation) {
  route_ = &route;
  invocation_ = invocation;
  infers_sites_ = true;
  site_ = nullptr;
  matcher_.confine_to(route);
}

void HintedRun::begin_site(std::size_t index) {
  const std::vector<Site>& sites = route_->program().sites;
  infers_sites_ = false;
  site_ = index < sites.size() ? &sites[index] : nullptr;
  site_has_launched_ = false;
}

Match HintedRun::launch(std::span<const Text* const> aliases) {
  if (infers_sites_) {
    facts_.names.clear();
    for (const Text* alias : aliases) {
      if (!route_->positions_of(alias).empty()) facts_.names.push_back(alias);
    }
    for (const Text* pattern : route_->patterns()) {
      if (fits_any(pattern->view, aliases, view_of)) facts_.names.push_back(pattern);
    }
    Match match = matcher_.launch(facts_);
    if (range_count(match.kept) < range_count(base())) match.kept = base();
    return match;
  }
  Match match{.label = standing(), .kept = standing(), .site = site_, .program = &route_->program()};
  if (!site_) return match;
  match.certainty = Certainty::exact;
  match.site_id = site_->id;
  if (std::exchange(site_has_launched_, true)) match.transition = Transition::same_site;
  return match;
}

}  // namespace kernmark
