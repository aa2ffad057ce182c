#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/match/catalog.hpp"
#include "core/match/transition_cache.hpp"

namespace kernmark {

// Finds the call site of each kernel that one thread launches. It tracks every position in the maps that fits
// the kernels launched so far. If several fit, it gives only the parts of the label that they share.
// docs/internals/matching.md has the rules.
//
// It allocates only when it holds more positions than ever before, or several that it has not held together
// yet.
class Matcher {
 public:
  // Follows one invocation whose start and end are known, so library calls at its ends get labels too.
  void confine_to(const Route& route);

  Match launch(const KernelFacts& kernel);

  // The position that this launch leads to, if it is simply the next in the invocation that the last one was
  // in. It is null in all other cases. This and step_to are launch() for the commonest case.
  const RoutePosition* plain_successor(const KernelFacts& kernel) const {
    if (candidates_.size() != 1 || outside_ || departed_ || kernel.names.empty()) return nullptr;
    const auto& [position, invocation] = candidates_[0];
    if (position->next.size() != 1 || invocation != invocation_) return nullptr;
    const RoutePosition* next = position->next[0];
    return next->site->kernel == kernel.names[0] && !next->is_end() ? next : nullptr;
  }
  void step_to(const RoutePosition& successor) {
    ++launches_;
    candidates_[0].position = &successor;
    last_named_ = successor.site->kernel;
    repeats_ = 0;
    in_library_call_ = false;
  }

  // What launch() would say now of a kernel that no map names.
  Match foresee_unnamed() const;

  // Gives up positions in programs that `catalog` lacks. The old catalog must still be alive.
  void switch_to(const Catalog& catalog);

  bool in_program() const { return state_ != TransitionCache::kOutside || !candidates_.empty(); }

 private:
  struct Candidate {
    const RoutePosition* position;
    std::uint64_t invocation;  // the number of the launch that began it
  };
  using Candidates = std::vector<Candidate>;

  Match launch_named(const KernelFacts& kernel);
  Match depart(const KernelFacts& kernel, bool is_repeat);
  Match stray(const KernelFacts& kernel);
  Match commit_arrivals();

  void cache_transition(std::optional<std::size_t> from, const Match& match);
  void enter_state(std::size_t state);
  void unpack_state();

  bool advance(const RoutePosition& from, std::uint64_t invocation, const KernelFacts& kernel);
  void add_starts(const KernelFacts& kernel);
  bool add_repeats(const KernelFacts& kernel);
  void add_later_positions(const KernelFacts& kernel);
  void add_positions_after(const RoutePosition& from, std::uint64_t invocation, const KernelFacts& kernel);
  void adopt_arrivals();
  bool may_have_ended(const RoutePosition& position) const { return position.may_end && !is_confined_; }

  Candidates candidates_;
  bool outside_ = true;     // one more candidate: no program is running
  Candidates arrivals_;     // the candidates after the launch at hand
  Candidates interrupted_;  // where the thread stood when another program began
  TransitionCache cache_;
  TransitionCache::Positions positions_;  // kept between look-ups, so that they do not allocate
  // While the position is uncertain within one invocation, this stands for the candidates and `candidates_`
  // is empty.
  std::size_t state_ = TransitionCache::kOutside;
  bool is_confined_ = false;
  bool departed_ = false;  // some candidates stem from a launch that did not fit
  unsigned repeats_ = 0;   // how often the last site ran again, as under autotuning
  const Text* last_named_ = nullptr;
  bool in_library_call_ = false;
  std::uint64_t launches_ = 0;
  std::uint64_t invocation_ = 0;
};

}  // namespace kernmark
