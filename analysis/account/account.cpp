#include "analysis/account/account.hpp"

#include <numeric>
#include <utility>

#include "analysis/account/communication_kernels.hpp"
#include "analysis/account/idle_causes.hpp"
#include "analysis/account/roofline.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kBusyUses = static_cast<std::size_t>(Use::other_copy) + 1;

Use use_of(const OperationName& name) {
  if (is_collective(name)) return Use::communication;
  if (name.is_pageable) return Use::pageable_copy;
  if (name.leaves_device()) return Use::pinned_copy;
  return name.moves_data() ? Use::other_copy : Use::compute;
}

// The host's side of each line, by the kind of step.
std::map<std::uint16_t, SidesByPlace> host_lines(const Tables& tables) {
  std::map<std::uint16_t, SidesByPlace> by_kind;
  const auto add = [&](Time time, const Text* source, const Text* user_source, const BothSides& cost) {
    const StepRow& step = tables.steps().rows()[tables.steps().index_at(time)];
    if (source && tables.is_in_mean(step))
      by_kind[step.kind][{nullptr, source, nullptr, user_source}].add(cost);
  };
  const Time end = tables.steps().rows().back().gpu_end;
  for (auto samples = tables.launches.host_samples.read(); const HostActivity* each = samples.get();
       samples.advance()) {
    const StepRow& step = tables.steps().rows()[tables.steps().index_at(each->end)];
    const bool is_idling = tables.steps().source() == StepSource::engine &&
                           &step != tables.steps().rows().data() && step.gpu_start > (&step - 1)->gpu_end &&
                           each->end < step.gpu_start;
    if (each->end <= end && !is_idling)
      add(each->end, each->source, each->user_source, {.host_ns = each->end - each->start});
  }
  // A blocking copy and the synchronise call after it are one op's wait.
  HostWait last{};
  for (auto waits = tables.launches.waits.read(); const HostWait* wait = waits.get(); waits.advance()) {
    if (wait->kind == HostWait::Kind::for_data_loader) continue;
    if (wait->launches_before != last.launches_before || Where::of(*wait) != Where::of(last))
      add(wait->start, wait->source, wait->user_source, {.syncs = 1});
    last = *wait;
  }
  return by_kind;
}

// By the index of a step that is a stall.
using StallParts = std::map<std::size_t, boost::unordered_flat_map<std::pair<Where, Use>, Time>>;

// Takes one device's launches in order of their start, and moves through time behind them.
class DeviceSweep {
 public:
  DeviceSweep(const Tables& tables, const ProfilingCost& cost, const KernelRates& rates, StallParts& stalls)
      : tables_(tables),
        rates_(rates),
        rows_(tables.steps().rows()),
        stalls_(stalls),
        now_(rows_.front().gpu_start),
        causes_(tables.launches),
        profiler_gaps_(tables.launches, cost) {
    for (const StepRow& step : rows_) by_kind_[step.kind].steps += tables.is_in_mean(step) ? 1 : 0;
  }

  void add(const Launch& launch, Use use, const LaunchObserver& observer) {
    const std::size_t index = tables_.steps().index_at(launch.call_start);
    const StepRow& step = rows_[index];
    pass_busy_time(launch.start);
    // A pause is no gap, and neither is a time with no request.
    if (tables_.launches.has_periods_of_one_step || tables_.steps().source() == StepSource::engine)
      now_ = std::max(now_, std::min(step.gpu_start, launch.start));
    const Time added = profiler_gaps_.added_before(launch, now_);
    std::span<const IdleCauses::Part> gap;
    if (now_ < launch.start) {
      const Time forgotten = rows_[std::max<std::size_t>(index, 1) - 1].gpu_start;
      is_gap_short_ = launch.start - now_ < kShortGapNs;
      gap = causes_.explain(now_, launch, index > 0 ? step : StepRow{}, forgotten);
      charge_gap(gap, added);
    }
    observer(launch, use, gap);
    causes_.note(launch);
    last_launch_ = Where::of(launch);
    Running& running = running_[static_cast<std::size_t>(use)];
    if (launch.end > running.until) running = {launch.end, last_launch_};
    if (!tables_.is_in_mean(step)) return;
    Account& account = by_kind_[step.kind];
    ++account.launches;
    const Measured measured = rates_.of(launch);
    account.launching[last_launch_].add({launch.duration(), launch.host_ns, 1, 0, measured});
    account.launches_in_graphs += launch.is_in_graph() ? 1 : 0;
    account.has_collectives = account.has_collectives || use == Use::communication;
    if (use == Use::compute) rooflines_[step.kind].add(launch, measured);
    if (use == Use::other_copy) rooflines_[step.kind].pass(launch);
    account.overlapping_compute += use == Use::compute ? launch.duration() : 0;
    account.bytes_copied += launch.bytes_moved();
    account.pageable_bytes += use == Use::pageable_copy ? launch.bytes_moved() : 0;
  }

  std::map<std::uint16_t, Account> finish(const Peaks& peaks) {
    for (const auto& [kind, roofline] : rooflines_) roofline.fill(by_kind_[kind], peaks);
    const Time end = rows_.back().gpu_end;
    pass_busy_time(end);
    // Another device has the step's last launch.
    charge(end, Use::between_launches, last_launch_);
    return std::move(by_kind_);
  }

 private:
  struct Running {
    Time until = std::numeric_limits<Time>::min();
    Where where;
  };

  void pass_busy_time(Time moment) {
    for (std::size_t use = 0; use < kBusyUses; ++use)
      charge(std::min(moment, running_[use].until), static_cast<Use>(use), running_[use].where);
  }

  // What profiling has added comes off the time for launching first, since it is a part of that.
  void charge_gap(std::span<const IdleCauses::Part> parts, Time added) {
    const auto is_launching = [](const IdleCauses::Part& part) {
      return part.cause == Use::waits_for_launch || part.cause == Use::after_sync;
    };
    Time off_others = added;
    for (const IdleCauses::Part& part : parts)
      off_others -= is_launching(part) ? std::min(off_others, part.end - part.start) : 0;
    Time off_launching = added - off_others;
    for (const IdleCauses::Part& part : parts) {
      Time& left = is_launching(part) ? off_launching : off_others;
      if (const Time taken = std::min(left, part.end - part.start); taken > 0) {
        left -= taken;
        charge(part.start + taken, Use::profiler, {});
      }
      charge(part.end, part.cause, part.where, part.builder, part.host);
    }
  }

  // However early the host had made its last launches, the GPU would have run out of them in a stall.
  std::pair<Where, Use> part_of_stall(Use use, const Where& where, const HostTimeline::Piece* host) const {
    if (use != Use::waits_for_launch && use != Use::after_sync) return {where, use};
    if (!host) return {last_launch_, Use::waits_for_launch};
    return {host->where == Where{} ? last_launch_ : host->where, cause_in_long_gap(host->state)};
  }

  // Gives the time from now until `end` to the steps that it lies in.
  void charge(Time end, Use use, const Where& where, Builder builder = Builder::unknown,
              const HostTimeline::Piece* host = nullptr) {
    for (; now_ < end && current_ < rows_.size(); ++current_) {
      const StepRow& step = rows_[current_];
      const Time length = std::min(end, step.gpu_end) - std::max(now_, step.gpu_start);
      if (length > 0 && tables_.is_in_mean(step)) {
        Account& account = by_kind_[step.kind];
        account.time[static_cast<std::size_t>(use)] += length;
        // The roofline fills in the places of compute.
        if (use != Use::compute && use != Use::profiler)
          account.places[static_cast<std::size_t>(use)][where].add({length, 1});
        if (use == Use::waits_for_compiler) account.compiling[static_cast<std::size_t>(builder)] += length;
        if (is_gap_short_ && (use == Use::waits_for_launch || use == Use::after_sync))
          account.in_short_gaps += length;
        // Few short gaps have a sample, so sums over those would be far too small.
        if (host && (!is_gap_short_ || host->state >= HostState::allocating))
          account.host_in_gaps[static_cast<std::size_t>(host->state)][host->where].add({length, 1});
      } else if (length > 0 && step.role == StepRole::stall && use != Use::profiler &&
                 tables_.is_chosen(step)) {
        stalls_[current_][part_of_stall(use, where, host)] += length;
      }
      if (end <= step.gpu_end) break;
    }
    now_ = std::max(now_, end);
  }

  const Tables& tables_;
  const KernelRates& rates_;
  const std::vector<StepRow>& rows_;
  StallParts& stalls_;
  std::size_t current_ = 0;
  Time now_;
  std::array<Running, kBusyUses> running_;
  IdleCauses causes_;
  ProfilerGaps profiler_gaps_;
  Where last_launch_;
  bool is_gap_short_ = false;
  std::map<std::uint16_t, Account> by_kind_;
  std::map<std::uint16_t, Roofline> rooflines_;
};

}  // namespace

Time Account::wall() const { return std::accumulate(time.begin(), time.end(), Time{0}); }

void Account::add(const Account& other) {
  steps += other.steps;
  launches += other.launches;
  for (std::size_t use = 0; use < kUses; ++use) {
    time[use] += other.time[use];
    add_costs(places[use], other.places[use]);
  }
  for (std::size_t state = 0; state < host_in_gaps.size(); ++state)
    add_costs(host_in_gaps[state], other.host_in_gaps[state]);
  add_costs(launching, other.launching);
  add_costs(host_lines, other.host_lines);
  has_samples = has_samples || other.has_samples;
  for (std::size_t builder = 0; builder < kBuilders; ++builder)
    compiling[builder] += other.compiling[builder];
  in_short_gaps += other.in_short_gaps;
  overlapping_compute += other.overlapping_compute;
  launches_in_graphs += other.launches_in_graphs;
  has_collectives = has_collectives || other.has_collectives;
  bytes_copied += other.bytes_copied;
  pageable_bytes += other.pageable_bytes;
}

Accounts account_for(const Tables& tables, const Peaks& given, const KernelRates& rates,
                     const LaunchObserver& observer) {
  const ProfilingCost cost = ProfilingCost::of(tables);
  StallParts stalls;
  std::map<std::uint32_t, DeviceSweep> devices;
  boost::unordered_flat_map<const OperationName*, Use> uses;
  const std::vector<StepRow>& rows = tables.steps().rows();
  tables.launches.for_each([&](const Launch& launch) {
    const auto [known, is_new] = uses.try_emplace(launch.name);
    if (is_new) known->second = use_of(*launch.name);
    devices.try_emplace(launch.device, tables, cost, rates, stalls)
        .first->second.add(launch, known->second, observer);
  });
  Accounts accounts{.profiling = cost};
  std::map<std::uint16_t, SidesByPlace> lines = host_lines(tables);
  for (auto& [device, sweep] : devices) {
    for (auto& [kind, account] : sweep.finish(Peaks::of(tables.launches.process, device, given))) {
      account.host_lines = lines[kind];
      account.has_samples = tables.launches.host_samples.size() > 0;
      if (account.launches > 0) accounts.by_kind[kind][device] = std::move(account);
    }
  }
  for (const auto& [index, parts] : stalls) {
    const auto& [where, use] =
        std::ranges::max_element(parts, {}, [](const auto& part) { return part.second; })->first;
    accounts.stalls[rows[index].kind].push_back(
        {.step = rows[index].number, .ns = rows[index].wall(), .use = use, .where = where});
  }
  return accounts;
}

}  // namespace kernmark
