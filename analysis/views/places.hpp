#pragma once

#include "analysis/account/costs.hpp"

namespace kernmark {

// As in "lib/layers.py:7, from train.py:88".
inline std::string source_text(std::string_view source, std::string_view user_source) {
  return std::string(source) +
         (source.empty() || user_source.empty() ? "" : ", from " + std::string(user_source));
}

// A place in the program, as the user reads it.
struct NamedPlace {
  std::string label;  // as in "Llama > forward > layers.* > mlp > mm"
  std::string source;
  Cost cost;
  std::string
      user_source;  // if `source` is a library's: the user's own line that most of the cost comes from

  std::string sources() const { return source_text(source, user_source); }
};

struct NamedSides {
  NamedPlace place;
  BothSides cost;
};

struct HostPlace {
  HostState state;
  NamedPlace place;
};

NamedPlace named_place(const Where& where);

// With the numbers of all layers and buffers folded away.
std::string folded_label(const Where& where);

// By the time that each loses against its roofline. Those that have none are left out.
std::vector<NamedPlace> by_lost_time(std::vector<NamedPlace> places);

// The costliest first. Places that differ only in the numbers of layers, steps or buffers are one.
std::vector<NamedPlace> named_places(const Costs& costs);

struct PlacesOfFault {
  std::vector<NamedPlace> all;
  NamedPlace main;                       // the costliest on the costliest line
  std::vector<std::string> other_lines;  // a few that cost at least a quarter as much
};
PlacesOfFault places_of_fault(const Costs& costs);

// Nanoseconds a step, the most first. Kernels that overlap share their time, and some have no phase.
std::vector<std::pair<std::string_view, double>> compute_by_phase(const Account& account);

// These add up forward and backward, and are sorted by the larger of the two times. A line's host time is
// that of its samples, and a module's that of making its own launches.
std::vector<NamedSides> named_lines(const Account& account);
std::vector<NamedSides> named_modules(const Account& account);

// What the host was doing while the GPU waited for it, the longest first.
std::vector<HostPlace> host_places(const Account& account);

}  // namespace kernmark
