// What time is added up by.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/attribution/launch_table.hpp"
#include "analysis/counters/measured.hpp"

namespace kernmark {

// What a device does at one moment. Where several things run at once, the first here counts.
enum class Use : std::uint8_t {
  compute,
  communication,
  pageable_copy,
  pinned_copy,  // to or from the host, or another device
  other_copy,
  // From here on it is idle, and these are the causes.
  waits_for_loader,
  waits_for_compiler,
  waits_for_pageable_copy,
  after_sync,
  waits_for_launch,
  // These take the place of `waits_for_launch` where the trace shows what the host was doing.
  waits_for_blocked_host,
  waits_for_collector,
  waits_for_allocator,
  waits_for_host_code,
  // The host had made the call in time. The GPU takes a moment between launches, or one waits for an event.
  between_launches,
  // Without the profiler, the step would not have this time.
  profiler,
};
inline constexpr std::size_t kUses = static_cast<std::size_t>(Use::profiler) + 1;
inline constexpr std::array<const char*, kUses> kUseNames{
    "compute",    "communication", "pageable_copy",    "exposed_copy",
    "other_copy", "input",         "recompile",        "pageable_copy",
    "sync",       "host_bound",    "blocked",          "garbage_collection",
    "allocator",  "host_code",     "between_launches", "profiler"};

// What has made new code while the GPU waited.
enum class Builder : std::uint8_t { compiler, planner, unknown };
inline constexpr std::size_t kBuilders = 3;

// The replays of a model's second graph are the program "Llama (graph 2)".
inline std::string_view without_graph_number(std::string_view program) {
  return program.substr(0, program.find(" (graph "));
}

// A place in the program.
struct Where {
  const Frame* frame = nullptr;
  const Text* source = nullptr;
  const Text* kernel = nullptr;  // only where the frame names no op
  const Text* user_source = nullptr;

  static Where of(const Launch& launch) {
    const bool is_op = launch.op() != nullptr;
    return {launch.frame, launch.source(), is_op ? nullptr : launch.name->readable, launch.user_source()};
  }
  static Where of(const HostWait& wait) { return {wait.frame, wait.source, nullptr, wait.user_source}; }
  bool operator==(const Where&) const = default;
  friend std::size_t hash_value(const Where& where) {
    return boost::hash_value(std::tuple(where.frame, where.source, where.kernel));
  }
};

// Of several launches, the site that took the most time. One with flops comes before the casts around it.
struct MainPart {
  bool has_flops = false;
  Time ns = 0;
  const Text* kernel = nullptr;
  const Text* attributes = nullptr;
  Operands operands;
};

struct Cost {
  Time ns = 0;
  std::uint64_t count = 0;
  Work work;
  Time ns_with_work = 0;
  // Of the launches that have a roofline: their time, and the least that they could take.
  Time ns_with_roofline = 0;
  double least_ns = 0;
  MainPart main;
  std::uint64_t count_with_roofline = 0;
  Measured measured;

  // A cache can make a kernel faster than its roofline.
  double lost_ns() const { return std::max(0.0, static_cast<double>(ns_with_roofline) - least_ns); }
  void add(const Cost& other) {
    ns += other.ns;
    count += other.count;
    work = {work.flops + other.work.flops, work.bytes + other.work.bytes};
    ns_with_work += other.ns_with_work;
    ns_with_roofline += other.ns_with_roofline;
    least_ns += other.least_ns;
    count_with_roofline += other.count_with_roofline;
    measured.add(other.measured);
    if (std::pair(other.main.has_flops, other.main.ns) > std::pair(main.has_flops, main.ns))
      main = other.main;
  }
};
using Costs = boost::unordered_flat_map<Where, Cost>;

template <class ByPlace>
void add_costs(ByPlace& sums, const ByPlace& added) {
  for (const auto& [where, cost] : added) sums[where].add(cost);
}

inline Cost total_of(const Costs& costs) {
  Cost all;
  for (const auto& [where, cost] : costs) all.add(cost);
  return all;
}

// What one line of the program, or one module, costs on both sides.
struct BothSides {
  Time gpu_ns = 0;
  Time host_ns = 0;
  std::uint64_t launches = 0;
  std::uint64_t syncs = 0;
  Measured measured;

  void add(const BothSides& other) {
    gpu_ns += other.gpu_ns;
    host_ns += other.host_ns;
    launches += other.launches;
    syncs += other.syncs;
    measured.add(other.measured);
  }
};
using SidesByPlace = boost::unordered_flat_map<Where, BothSides>;

// The sums over some steps of one device, or of several.
struct Account {
  std::uint64_t steps = 0;  // counted once for each device
  std::array<Time, kUses> time{};
  // For compute, that is each launch's whole duration, also where several overlap.
  std::array<Costs, kUses> places;
  // What the host was doing in the device's long gaps, and its CUDA calls in any, by HostState.
  std::array<Costs, kHostStateNames.size()> host_in_gaps;
  SidesByPlace launching;   // each place's launches, with the host's time for making them
  SidesByPlace host_lines;  // each line's samples and waits
  bool has_samples = false;
  std::array<Time, kBuilders> compiling{};  // the time of `waits_for_compiler`, by what shows it
  Time in_short_gaps = 0;                   // of the idle time that is the host's doing
  Time overlapping_compute = 0;             // the sum of the kernels' durations
  std::uint64_t bytes_copied = 0;
  std::uint64_t pageable_bytes = 0;
  std::uint64_t launches = 0;
  std::uint64_t launches_in_graphs = 0;
  bool has_collectives = false;

  Time of(Use use) const { return time[static_cast<std::size_t>(use)]; }
  const Costs& places_of(Use use) const { return places[static_cast<std::size_t>(use)]; }
  Time wall() const;
  Time copies() const { return of(Use::pageable_copy) + of(Use::pinned_copy) + of(Use::other_copy); }
  Time unprofiled() const { return wall() - of(Use::profiler); }
  // Without the profiler's part.
  Time idle() const { return unprofiled() - of(Use::compute) - of(Use::communication) - copies(); }
  double per_step(auto sum) const {
    return static_cast<double>(sum) / static_cast<double>(std::max<std::uint64_t>(steps, 1));
  }
  void add(const Account& other);
};

}  // namespace kernmark
