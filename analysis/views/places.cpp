#include "analysis/views/places.hpp"

#include <map>

#include "analysis/attribution/folding.hpp"
#include "analysis/attribution/siblings.hpp"
#include "analysis/views/kernel_titles.hpp"
#include "core/base/wording.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// Whether a module's forward, backward and recomputation are places of their own.
enum class Passes : bool { apart, together };

bool is_pass(const Frame& frame) {
  const std::string_view name = frame.name->view;
  return frame.kind == FrameKind::phase && (name == phases::kForward || name == phases::kBackward ||
                                            name == phases::kRecompute || name == phases::kInference);
}

std::string label_of(const Where& where, const KernelTitles& titles, const Siblings* to_fold,
                     Passes passes = Passes::apart) {
  std::string label;
  for (const Frame* frame : frames_in(where.frame)) {
    if (passes == Passes::together && is_pass(*frame)) continue;
    const std::string_view name = frame->name->view;
    if (frame->kind == FrameKind::app_range) {
      append_item(label, " > ", fold_range(name));
    } else if (frame->kind == FrameKind::program && passes == Passes::together) {
      append_item(label, " > ", without_graph_number(name));
    } else if (to_fold && frame->kind != FrameKind::program && !to_fold->keeps_number(frame)) {
      append_item(label, " > ", frame->kind == FrameKind::op ? fold_buffer(name) : fold_scope(name));
    } else {
      append_item(label, " > ", name);
    }
  }
  if (where.kernel) append_item(label, " > ", titles(where.kernel->view));
  return label;
}

// Names the `part` of each place, adds up those that are alike, and sorts them by `time_of`.
template <class Sum, class TimeOf, class Part = std::identity>
std::vector<std::pair<NamedPlace, Sum>> folded(const boost::unordered_flat_map<Where, Sum>& costs,
                                               TimeOf time_of, Part part = {},
                                               Passes passes = Passes::apart) {
  std::vector<const Text*> kernels;
  std::vector<const Frame*> labels;
  for (const auto& [where, cost] : costs) {
    kernels.push_back(where.kernel);
    labels.push_back(where.frame);
  }
  Siblings siblings;
  siblings.add(labels);
  const KernelTitles titles(kernels);
  struct Group {
    std::string label;
    Sum sum;
    std::map<std::string_view, Time> by_user_source;
  };
  std::map<std::pair<std::string, std::string_view>, Group> groups;
  for (const auto& [whole, cost] : costs) {
    const Where where = part(whole);
    const std::string label = label_of(where, titles, &siblings, passes);
    const std::string own_label = label_of(where, titles, nullptr, passes);
    const auto group = groups.try_emplace({label, view_of(where.source)}, Group{own_label}).first;
    // One layer alone keeps its number.
    if (own_label != group->second.label) group->second.label = label;
    group->second.sum.add(cost);
    group->second.by_user_source[view_of(where.user_source)] += time_of(cost);
  }
  std::vector<std::pair<NamedPlace, Sum>> sorted;
  for (const auto& [key, group] : groups) {
    const auto main =
        std::ranges::max_element(group.by_user_source, {}, [](const auto& each) { return each.second; });
    sorted.push_back({{group.label, std::string(key.second), {}, std::string(main->first)}, group.sum});
  }
  std::ranges::stable_sort(sorted, std::greater{}, [&](const auto& place) { return time_of(place.second); });
  return sorted;
}

template <class Part>
std::vector<NamedSides> named_sides(const SidesByPlace& costs, Part part) {
  const auto longer = [](const BothSides& cost) { return std::max(cost.gpu_ns, cost.host_ns); };
  std::vector<NamedSides> sorted;
  for (auto& [place, cost] : folded(costs, longer, part, Passes::together))
    sorted.push_back({std::move(place), cost});
  return sorted;
}

}  // namespace

NamedPlace named_place(const Where& where) {
  return {label_of(where, KernelTitles({where.kernel}), nullptr),
          std::string(view_of(where.source)),
          {},
          std::string(view_of(where.user_source))};
}

std::string folded_label(const Where& where) {
  static const Siblings kAllEqual;
  static const KernelTitles kNoKernels({});
  return label_of(where, kNoKernels, &kAllEqual);
}

std::vector<NamedPlace> by_lost_time(std::vector<NamedPlace> places) {
  std::erase_if(places, [](const NamedPlace& place) { return place.cost.ns_with_roofline == 0; });
  std::ranges::stable_sort(places, std::greater{},
                           [](const NamedPlace& place) { return place.cost.lost_ns(); });
  return places;
}

std::vector<NamedPlace> named_places(const Costs& costs) {
  std::vector<NamedPlace> sorted;
  for (auto& [place, cost] : folded(costs, [](const Cost& cost) { return cost.ns; })) {
    sorted.push_back(std::move(place));
    sorted.back().cost = cost;
  }
  return sorted;
}

std::vector<NamedSides> named_lines(const Account& account) {
  SidesByPlace lines = account.host_lines;
  for (const auto& [where, cost] : account.launching) {
    if (where.source)
      lines[{nullptr, where.source, nullptr, where.user_source}].add(
          {cost.gpu_ns, 0, cost.launches, 0, cost.measured});
  }
  return named_sides(lines, std::identity{});
}

std::vector<NamedSides> named_modules(const Account& account) {
  return named_sides(account.launching, [](const Where& where) {
    return Where{where.frame && where.frame->kind == FrameKind::op ? where.frame->parent : where.frame};
  });
}

std::vector<std::pair<std::string_view, double>> compute_by_phase(const Account& account) {
  std::map<std::string_view, Time> sums;
  Time all = 0;
  for (const auto& [where, cost] : account.places_of(Use::compute)) {
    all += cost.ns;
    if (const Text* phase = innermost_name(where.frame, FrameKind::phase)) sums[phase->view] += cost.ns;
  }
  const double scale =
      account.per_step(account.of(Use::compute)) / static_cast<double>(std::max<Time>(all, 1));
  std::vector<std::pair<std::string_view, double>> sorted;
  sorted.reserve(sums.size());
  for (const auto& [phase, ns] : sums) sorted.emplace_back(phase, scale * static_cast<double>(ns));
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& phase) { return phase.second; });
  return sorted;
}

PlacesOfFault places_of_fault(const Costs& costs) {
  constexpr std::size_t kMostOtherLines = 4;
  PlacesOfFault result{.all = named_places(costs)};
  std::map<std::string_view, Time> by_line;
  for (const NamedPlace& place : result.all) by_line[place.source] += place.cost.ns;
  std::vector<std::pair<std::string_view, Time>> lines(by_line.begin(), by_line.end());
  std::ranges::stable_sort(lines, std::greater{}, [](const auto& line) { return line.second; });
  if (lines.empty()) return result;
  result.main = *std::ranges::find(result.all, lines[0].first, &NamedPlace::source);
  for (const auto& [source, ns] : std::span(lines).subspan(1)) {
    if (!source.empty() && 4 * ns >= lines[0].second && result.other_lines.size() < kMostOtherLines)
      result.other_lines.emplace_back(source);
  }
  return result;
}

std::vector<HostPlace> host_places(const Account& account) {
  std::vector<HostPlace> places;
  for (std::size_t state = 0; state < account.host_in_gaps.size(); ++state) {
    for (NamedPlace& place : named_places(account.host_in_gaps[state]))
      places.push_back({static_cast<HostState>(state), std::move(place)});
  }
  std::ranges::stable_sort(places, std::greater{}, [](const HostPlace& each) { return each.place.cost.ns; });
  return places;
}

}  // namespace kernmark
