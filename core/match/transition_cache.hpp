#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/match/match.hpp"
#include "core/match/route.hpp"

namespace kernmark {

// A launch costs the matcher time for each candidate, and programs that share their kernels, such as one for
// each batch size, are all candidates until they differ. This cache numbers such sets of candidates, and
// remembers where each kernel leads from them, as a regular expression engine builds its automaton lazily.
class TransitionCache {
 public:
  // The state in which no program is running.
  static constexpr std::size_t kOutside = 0;

  using Positions = std::vector<const RoutePosition*>;
  struct Transition {
    std::size_t to;
    Match match;
  };
  struct State {
    Positions positions;
    bool may_be_outside = true;
    Match unnamed;  // what a kernel that no map names would get
    std::unordered_map<const Text*, Transition> next;
  };

  const State& operator[](std::size_t state) const { return states_[state]; }

  const Transition* find(std::size_t from, const Text* kernel) const {
    if (states_.empty()) return nullptr;
    const auto found = states_[from].next.find(kernel);
    return found == states_[from].next.end() ? nullptr : &found->second;
  }

  // `foresee_unnamed` is called only for a new state.
  template <class Foresee>
  std::size_t number_of(const Positions& positions, bool may_be_outside, Foresee foresee_unnamed) {
    if (states_.empty()) states_.emplace_back();
    if (positions.empty()) return kOutside;
    auto& numbers = numbers_[may_be_outside ? 1 : 0];
    if (const auto known = numbers.find(positions); known != numbers.end()) return known->second;
    states_.push_back({positions, may_be_outside, foresee_unnamed()});
    positions_held_ += positions.size();
    return numbers[positions] = states_.size() - 1;
  }

  void add(std::size_t from, const Text* kernel, const Transition& transition) {
    states_[from].next.emplace(kernel, transition);
  }

  bool is_full() const { return positions_held_ > kMostPositions; }

 private:
  static constexpr std::size_t kMostPositions = 1 << 20;

  std::vector<State> states_;
  std::array<std::map<Positions, std::size_t>, 2> numbers_;  // by `may_be_outside`
  std::size_t positions_held_ = 0;
};

}  // namespace kernmark
