#include "core/match/matcher.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace kernmark {
namespace {

class Consensus {
 public:
  void add(const Label& label, const Site* site, const Route* route) {
    const Program* program = route ? &route->program() : nullptr;
    const bool alike = !sites_.has_any || (program && program_ && program->name == program_->name &&
                                           program->phase == program_->phase);
    program_ = alike ? program : nullptr;
    sites_.add(label, site);
  }

  Match result() const {
    const Certainty otherwise = sites_.label.empty() ? Certainty::unknown : Certainty::partial;
    return {.label = sites_.label,
            .site = sites_.site,
            .program = program_,
            .certainty = sites_.site ? Certainty::exact : otherwise,
            .site_id = sites_.id};
  }

 private:
  SiteConsensus sites_;
  const Program* program_ = nullptr;
};

}  // namespace

void Matcher::confine_to(const Route& route) {
  state_ = TransitionCache::kOutside;
  candidates_.assign({{&route.start(), invocation_}});
  is_confined_ = true;
  outside_ = departed_ = in_library_call_ = false;
  repeats_ = 0;
  last_named_ = nullptr;
}

Match Matcher::launch(const KernelFacts& kernel) {
  if (const RoutePosition* next = plain_successor(kernel)) {
    step_to(*next);
    return {next->label(),        next->kept,       next->site,    &next->route->program(),
            Transition::new_site, Certainty::exact, next->site->id};
  }
  ++launches_;
  if (kernel.names.empty()) {
    const Match match = foresee_unnamed();
    in_library_call_ = match.certainty != Certainty::unknown;
    return match;
  }
  in_library_call_ = false;
  return launch_named(kernel);
}

Match Matcher::foresee_unnamed() const {
  if (outside_) return {};
  if (state_ != TransitionCache::kOutside) {
    Match match = cache_[state_].unnamed;
    if (in_library_call_) match.transition = Transition::same_site;
    return match;
  }
  // An autotuner flushes caches between its trials; those kernels are not the next library call.
  const bool is_autotuning = repeats_ >= 2;
  Consensus consensus;
  bool fits = false;
  for (const auto& [position, invocation] : candidates_) {
    if (may_have_ended(*position)) return {};
    if (position->has_library_call && !is_autotuning) {
      consensus.add(position->library_label, position->library_site, position->route);
      fits = true;
    } else {
      consensus.add(position->between_sites(), nullptr, position->route);
    }
  }
  Match match = consensus.result();
  match.kept = match.label;
  match.transition = in_library_call_ ? Transition::same_site : Transition::new_site;
  if (!fits) match.certainty = Certainty::unknown;
  return match;
}

Match Matcher::launch_named(const KernelFacts& kernel) {
  const bool is_repeat = std::exchange(last_named_, kernel.names.front()) == kernel.names.front();
  // Only then does the outcome depend on nothing but the candidates and the kernel's name.
  const bool is_routine = !departed_ && !is_confined_ && interrupted_.empty() && kernel.names.size() == 1;
  const auto from = is_routine && candidates_.empty() ? std::optional(state_) : std::nullopt;
  if (const auto* known = from ? cache_.find(*from, last_named_) : nullptr) {
    if (known->match.transition == Transition::new_invocation) invocation_ = launches_;
    repeats_ = 0;
    enter_state(known->to);
    return known->match;
  }
  unpack_state();

  arrivals_.clear();
  bool may_start = outside_;
  for (const auto& [position, invocation] : candidates_) {
    if (!advance(*position, invocation, kernel) && may_have_ended(*position)) may_start = true;
    if (position->is_anywhere() && !is_confined_) may_start = true;
  }
  if (may_start) add_starts(kernel);
  if (arrivals_.empty()) {
    repeats_ = is_repeat && !outside_ ? repeats_ + 1 : 0;
    return depart(kernel, is_repeat);
  }
  // A false candidate may fit a repeat by chance, which must not oust the true one.
  repeats_ = departed_ && is_repeat && add_repeats(kernel) ? repeats_ + 1 : 0;
  const bool was_uncertain =
      std::max(candidates_.size(), arrivals_.size()) > 1 || arrivals_.front().position->is_anywhere();
  const Match match = commit_arrivals();
  if (is_routine && was_uncertain) cache_transition(from, match);
  return match;
}

void Matcher::cache_transition(std::optional<std::size_t> from, const Match& match) {
  if (cache_.is_full()) return;
  const auto is_of_other_invocation = [&](const Candidate& each) { return each.invocation != invocation_; };
  if (std::ranges::any_of(candidates_, is_of_other_invocation)) return;
  positions_.clear();
  for (const Candidate& candidate : candidates_) positions_.push_back(candidate.position);
  const std::size_t to = cache_.number_of(positions_, outside_, [this] { return foresee_unnamed(); });
  if (from) cache_.add(*from, last_named_, {to, match});
  enter_state(to);
}

void Matcher::enter_state(std::size_t state) {
  state_ = state;
  outside_ = cache_[state].may_be_outside;
  candidates_.clear();
  // A single, known position has a shorter path of its own.
  if (const auto& positions = cache_[state].positions; positions.size() == 1 && !positions[0]->is_anywhere())
    unpack_state();
}

void Matcher::unpack_state() {
  if (state_ == TransitionCache::kOutside) return;
  for (const RoutePosition* position : cache_[state_].positions)
    candidates_.push_back({position, invocation_});
  state_ = TransitionCache::kOutside;
}

// The kernel is named by the maps, but no candidate expects it.
Match Matcher::depart(const KernelFacts& kernel, bool is_repeat) {
  if (!kernel.starts.empty()) {
    add_starts(kernel);
    if (is_repeat) add_repeats(kernel);
    for (const auto& [position, invocation] : candidates_) {
      for (const RoutePosition* skipped : position->next) advance(*skipped, invocation, kernel);
    }
    interrupted_ = candidates_;
    departed_ = true;
    return commit_arrivals();
  }
  if (outside_) {
    for (const auto& [position, invocation] : interrupted_) advance(*position, invocation, kernel);
    if (!arrivals_.empty()) {
      interrupted_.clear();
      return commit_arrivals();
    }
  }
  return stray(kernel);
}

// Either the launch is out of order, or the sites before it were skipped. The next launches tell.
Match Matcher::stray(const KernelFacts& kernel) {
  add_later_positions(kernel);
  Consensus consensus;
  if (outside_) consensus.add({}, nullptr, nullptr);
  for (const auto& [position, invocation] : candidates_) {
    consensus.add(may_have_ended(*position) ? Label{} : position->between_sites(), nullptr, position->route);
  }
  for (const auto& [position, invocation] : arrivals_)
    consensus.add(position->label(), nullptr, position->route);
  Match match = consensus.result();
  match.kept = match.label;
  match.certainty = Certainty::unknown;

  if (!arrivals_.empty()) {
    const bool was_outside = outside_;
    arrivals_.insert(arrivals_.end(), candidates_.begin(), candidates_.end());
    adopt_arrivals();
    outside_ = outside_ || was_outside;
    departed_ = true;
  }
  if (kernel.listed.has_any) {
    const Label& listed = kernel.listed.label;
    match.label = {match.label.program, listed.phase ? listed.phase : match.label.phase, listed.scope,
                   listed.buffer};
    match.kept = shared_nesting(match.kept, match.label);
    match.site = kernel.listed.site;
    match.site_id = kernel.listed.id;
    match.certainty = match.site ? Certainty::exact : Certainty::partial;
  }
  return match;
}

Match Matcher::commit_arrivals() {
  Consensus consensus;
  for (const auto& [position, invocation] : arrivals_)
    consensus.add(position->label(), position->site, position->route);
  Match match = consensus.result();

  const std::uint64_t first = arrivals_.front().invocation;
  bool is_one_invocation = true;
  for (const auto& [position, invocation] : arrivals_) {
    const Label kept = position->is_end() && !is_confined_ ? Label{} : agreement(match.label, position->kept);
    if (range_count(kept) > range_count(match.kept)) match.kept = kept;
    is_one_invocation = is_one_invocation && invocation == first;
  }
  if (is_one_invocation && first != invocation_) {
    match.transition = first > invocation_ ? Transition::new_invocation : Transition::resumed_invocation;
    invocation_ = first;
  }
  adopt_arrivals();
  if (candidates_.size() + (outside_ ? 1 : 0) == 1) departed_ = false;
  return match;
}

bool Matcher::advance(const RoutePosition& from, std::uint64_t invocation, const KernelFacts& kernel) {
  const std::size_t before = arrivals_.size();
  if (from.is_anywhere()) add_positions_after(from, invocation, kernel);
  for (const RoutePosition* next : from.next) {
    if (kernel.fits(*next->site)) arrivals_.push_back({next, invocation});
  }
  return arrivals_.size() > before;
}

void Matcher::add_starts(const KernelFacts& kernel) {
  for (const RoutePosition* start : kernel.starts) {
    arrivals_.push_back({start, launches_});
    std::erase_if(interrupted_, [&](const Candidate& old) { return old.position->route == start->route; });
  }
}

// A kernel is autotuned at its first site only.
bool Matcher::add_repeats(const KernelFacts& kernel) {
  const std::size_t before = arrivals_.size();
  for (const Candidate& candidate : candidates_) {
    const RoutePosition* position = candidate.position;
    if (position->site && kernel.fits(*position->site) &&
        position->route->positions_of(position->site->kernel).front() == position) {
      arrivals_.push_back(candidate);
    }
  }
  return arrivals_.size() > before;
}

void Matcher::add_later_positions(const KernelFacts& kernel) {
  const Route* done = nullptr;
  for (const auto& [position, invocation] : candidates_) {
    // Candidates are in address order, so a program's earliest comes first and covers its others.
    if (std::exchange(done, position->route) != position->route)
      add_positions_after(*position, invocation, kernel);
  }
}

void Matcher::add_positions_after(const RoutePosition& from, std::uint64_t invocation,
                                  const KernelFacts& kernel) {
  const Route& route = *from.route;
  // The first site begins a new invocation, so from "anywhere" it is left to add_starts.
  const RoutePosition* earliest = from.is_anywhere() && !is_confined_ ? route.positions().data() : &from;
  for (const Text* name : kernel.names) {
    auto positions = route.positions_of(name);
    if (earliest->site && route.is_straight())
      positions = {std::ranges::upper_bound(positions, earliest), positions.end()};
    if (positions.size() > Route::kMostPositionsOfKernel) {
      arrivals_.push_back({&route.anywhere(), invocation});
    } else {
      for (const RoutePosition* later : positions) arrivals_.push_back({later, invocation});
    }
  }
}

void Matcher::adopt_arrivals() {
  if (arrivals_.size() > 1) {
    std::sort(arrivals_.begin(), arrivals_.end(), [](const Candidate& a, const Candidate& b) {
      return a.position != b.position ? std::less<>{}(a.position, b.position) : a.invocation > b.invocation;
    });
    const auto same_position = [](const Candidate& a, const Candidate& b) {
      return a.position == b.position;
    };
    arrivals_.erase(std::unique(arrivals_.begin(), arrivals_.end(), same_position), arrivals_.end());
  }
  outside_ = false;
  candidates_.clear();
  for (const Candidate& arrival : arrivals_) {
    if (arrival.position->is_end() && !is_confined_) {
      outside_ = true;
    } else {
      candidates_.push_back(arrival);
    }
  }
  // A program's other positions add nothing to "anywhere", and would pile up.
  for (const Candidate& arrival : arrivals_) {
    if (!arrival.position->is_anywhere()) continue;
    std::erase_if(candidates_, [&](const Candidate& other) {
      return other.position->route == arrival.position->route && other.position != arrival.position;
    });
  }
}

void Matcher::switch_to(const Catalog& catalog) {
  unpack_state();
  cache_ = {};
  const auto is_gone = [&](const Candidate& candidate) { return !catalog.holds(candidate.position->route); };
  if (std::erase_if(candidates_, is_gone) > 0) outside_ = true;
  std::erase_if(interrupted_, is_gone);
}

}  // namespace kernmark
