#pragma once

#include <span>
#include <vector>

#include "core/match/label.hpp"

namespace kernmark {

class Route;

// Where a thread stands right after the launch of one named site.
struct RoutePosition {
  const Route* route;
  const Site* site;
  // The named sites that may be launched next.
  std::span<const RoutePosition* const> next;
  // A library call that may come first, if there is just one.
  const Site* library_site = nullptr;
  // What is true of every library call that may come first.
  Label library_label;
  // The ranges of `site` that the site after it continues.
  Label kept;
  // The phase that holds from `site` up to the next named site, if one does.
  const Text* lasting_phase = nullptr;
  bool has_library_call = false;
  bool may_end = false;

  inline bool is_anywhere() const;
  bool is_end() const { return next.empty() && !is_anywhere(); }
  inline Label label() const;
  // What is true of a launch here that is none of the program's.
  inline Label between_sites() const;
};

// A program, prepared for matching. For each site it knows which kernels may follow, and which ranges can
// stay open until then. That is worked out once, when the map is loaded, so that a launch only follows a
// link.
class Route {
 public:
  // A run of n optional sites has n * n / 2 links, so the work needs a limit of its own. One map's programs
  // share it.
  static constexpr std::size_t kStepsAllowed = 4'000'000;

  // Each launch costs time for each position that the matcher holds. So it does not hold those of a kernel
  // that has more than this.
  static constexpr std::size_t kMostPositionsOfKernel = 256;

  // Throws MapError if the program has more ways through it than `steps_left` allows.
  Route(Program program, std::size_t& steps_left);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  const Program& program() const { return program_; }
  std::span<const RoutePosition> positions() const { return positions_; }
  // Before the first site; it has no site of its own.
  const RoutePosition& start() const { return start_; }
  // Stands for all positions at once, when too many fit. It has no site, and no links.
  const RoutePosition& anywhere() const { return anywhere_; }
  // The phase of all its sites, if they share one.
  const Text* common_phase() const { return common_phase_; }
  bool is_straight() const { return program_.flows.empty(); }
  // In site order.
  std::span<const RoutePosition* const> positions_of(const Text* kernel) const;
  // Its sites' kernels that are patterns, each once.
  std::span<const Text* const> patterns() const { return patterns_; }

 private:
  struct Gap;
  class GapFinder;
  void describe(RoutePosition& position, const Gap& gap) const;
  void describe_anywhere();

  Program program_;
  std::vector<RoutePosition> positions_;
  std::vector<const RoutePosition*> links_;
  RoutePosition start_{this, nullptr};
  RoutePosition anywhere_{this, nullptr};
  const Text* common_phase_ = nullptr;
  std::vector<const RoutePosition*> by_kernel_;
  std::vector<const Text*> patterns_;
};

inline bool RoutePosition::is_anywhere() const { return this == &route->anywhere(); }
inline Label RoutePosition::label() const {
  return site ? label_of(route->program().name, *site) : between_sites();
}
inline Label RoutePosition::between_sites() const { return {route->program().name, lasting_phase}; }

}  // namespace kernmark
