#include "core/match/route.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/map/kernel_name.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kStepsAllowedPerSite = 16;

// Sorts keys beside the positions, since following each to its site misses the cache.
std::vector<const RoutePosition*> sorted_by_kernel(std::span<const RoutePosition> positions) {
  std::vector<std::pair<const Text*, const RoutePosition*>> keyed;
  keyed.reserve(positions.size());
  for (const RoutePosition& position : positions) keyed.emplace_back(position.site->kernel, &position);
  std::ranges::stable_sort(keyed, {}, &std::pair<const Text*, const RoutePosition*>::first);
  std::vector<const RoutePosition*> sorted;
  sorted.reserve(positions.size());
  for (const auto& [kernel, position] : keyed) sorted.push_back(position);
  return sorted;
}

struct ByKernel {
  static const Text* key(const Text* kernel) { return kernel; }
  static const Text* key(const RoutePosition* position) { return position->site->kernel; }
  bool operator()(auto a, auto b) const { return std::less<>{}(key(a), key(b)); }
};

}  // namespace

// All that may come after one named site, up to the next.
struct Route::Gap {
  std::vector<SiteIndex> direct;  // with no library call before them
  std::vector<SiteIndex> named;
  std::vector<SiteIndex> library_calls;
  bool may_end = false;
};

class Route::GapFinder {
 public:
  GapFinder(const Program& program, std::size_t& steps_left)
      : program_(program),
        seen_in_(program.sites.size()),
        steps_left_(steps_left += kStepsAllowedPerSite * program.sites.size()) {}

  const Gap& at_start() {
    pending_ = program_.first;
    return explore();
  }

  const Gap& after(SiteIndex index) {
    if (flow_of(index).repeats) pending_.push_back(index);
    add_successors(index);
    return explore();
  }

 private:
  const Flow& flow_of(SiteIndex index) const {
    const auto found = program_.flows.find(index);
    return found == program_.flows.end() ? plain_ : found->second;
  }

  void add_successors(SiteIndex index) {
    if (const auto& next = flow_of(index).next) {
      pending_.insert(pending_.end(), next->begin(), next->end());
      if (next->empty()) pending_.push_back(kProgramEnd);
    } else {
      pending_.push_back(index + 1);
    }
  }

  const Gap& explore() {
    ++round_;
    gap_.named.clear();
    gap_.library_calls.clear();
    gap_.may_end = false;
    visit_pending();
    gap_.direct = gap_.named;
    gap_.direct.insert(gap_.direct.end(), gap_.library_calls.begin(), gap_.library_calls.end());
    // A library call may launch nothing, so whatever follows it may come next too.
    for (std::size_t done = 0; done < gap_.library_calls.size(); ++done) {
      add_successors(gap_.library_calls[done]);
      visit_pending();
    }
    return gap_;
  }

  void visit_pending() {
    while (!pending_.empty()) {
      if (steps_left_-- == 0) {
        throw MapError("program \"" + std::string(program_.name->view) +
                       "\" has more optional or branching sites in a row than the limit for one map allows");
      }
      const SiteIndex index = pending_.back();
      pending_.pop_back();
      if (index >= program_.sites.size()) {
        gap_.may_end = true;
      } else if (std::exchange(seen_in_[index], round_) != round_) {
        (program_.sites[index].is_library_call() ? gap_.library_calls : gap_.named).push_back(index);
        if (flow_of(index).is_optional) add_successors(index);
      }
    }
  }

  const Program& program_;
  const Flow plain_;
  std::vector<std::uint32_t> seen_in_;
  std::uint32_t round_ = 0;
  std::size_t& steps_left_;
  std::vector<SiteIndex> pending_;
  Gap gap_;
};

Route::Route(Program program, std::size_t& steps_left) : program_(std::move(program)) {
  const auto& sites = program_.sites;
  positions_.reserve(static_cast<std::size_t>(
      std::count_if(sites.begin(), sites.end(), std::not_fn(std::mem_fn(&Site::is_library_call)))));
  std::vector<const RoutePosition*> position_of_site(sites.size());
  for (std::size_t index = 0; index < sites.size(); ++index) {
    if (sites[index].is_library_call()) continue;
    position_of_site[index] = &positions_.emplace_back(RoutePosition{.route = this, .site = &sites[index]});
  }
  by_kernel_ = sorted_by_kernel(positions_);
  for (const RoutePosition* position : by_kernel_) {
    const Text* kernel = position->site->kernel;
    if (is_pattern(kernel->view) && (patterns_.empty() || patterns_.back() != kernel))
      patterns_.push_back(kernel);
  }

  // Spans are made last, since links_ moves as it grows.
  std::vector<std::size_t> link_ends;
  link_ends.reserve(positions_.size() + 1);
  links_.reserve(positions_.size());
  const auto add_links = [&](const Gap& gap) {
    for (const SiteIndex index : gap.named) links_.push_back(position_of_site[index]);
    link_ends.push_back(links_.size());
  };
  GapFinder gaps(program_, steps_left);
  common_phase_ = sites.empty() ? program_.phase : sites[0].phase;
  for (const Site& site : sites) {
    if (site.phase != common_phase_) common_phase_ = nullptr;
  }
  const Gap& first_gap = gaps.at_start();
  add_links(first_gap);
  describe(start_, first_gap);
  for (RoutePosition& position : positions_) {
    const Gap& gap = gaps.after(static_cast<SiteIndex>(position.site - sites.data()));
    add_links(gap);
    describe(position, gap);
  }
  start_.next = {links_.data(), link_ends[0]};
  for (std::size_t index = 0; index < positions_.size(); ++index) {
    positions_[index].next = {links_.data() + link_ends[index], links_.data() + link_ends[index + 1]};
  }
  describe_anywhere();
}

void Route::describe_anywhere() {
  anywhere_.lasting_phase = common_phase_;
  anywhere_.kept = anywhere_.between_sites();
  // A last site whose kernel is rare is still recognised, and ends the program there.
  anywhere_.may_end = std::ranges::any_of(positions_, [&](const RoutePosition& position) {
    return position.may_end &&
           (!position.is_end() || positions_of(position.site->kernel).size() > kMostPositionsOfKernel);
  });
}

void Route::describe(RoutePosition& position, const Gap& gap) const {
  position.may_end = gap.may_end || gap.named.empty();
  const auto label_at = [&](SiteIndex index) { return label_of(program_.name, program_.sites[index]); };
  Label lasting = position.site ? position.label() : Label{program_.name, common_phase_};
  for (const SiteIndex index : gap.direct) {
    Label kept = shared_nesting(lasting, label_at(index));
    kept.buffer = nullptr;
    if (range_count(kept) > range_count(position.kept)) position.kept = kept;
  }
  for (const SiteIndex index : gap.named) lasting = agreement(lasting, label_at(index));
  if (!gap.library_calls.empty()) {
    position.has_library_call = true;
    position.library_label = label_at(gap.library_calls[0]);
    for (const SiteIndex index : gap.library_calls)
      position.library_label = agreement(position.library_label, label_at(index));
    if (gap.library_calls.size() == 1) position.library_site = &program_.sites[gap.library_calls[0]];
    lasting = agreement(lasting, position.library_label);
  }
  position.lasting_phase = lasting.phase;
}

std::span<const RoutePosition* const> Route::positions_of(const Text* kernel) const {
  const auto [begin, end] = std::equal_range(by_kernel_.begin(), by_kernel_.end(), kernel, ByKernel{});
  return {begin, end};
}

}  // namespace kernmark
