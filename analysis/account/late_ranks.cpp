#include "analysis/account/late_ranks.hpp"

#include <algorithm>
#include <numeric>

namespace kernmark {
namespace {

// Among equal ranks, each is the last now and then. A late one is waited for this much more than the next.
constexpr double kStandsOut = 1.5;
// Stages whose compute differs by less are even.
constexpr double kEven = 1.15;

bool mentions(const Text* text, std::string_view word) {
  return view_of(text).find(word) != std::string_view::npos;
}

}  // namespace

// The waiting of all others, by the device that came last.
struct LateRanks::Blame {
  std::vector<double> ns;
  std::vector<Costs> places;

  explicit Blame(std::size_t devices) : ns(devices), places(devices) {}

  void add(std::size_t device, const Where& where, Time waiting) {
    ns[device] += static_cast<double>(waiting);
    places[device][where].add({waiting, 1});
  }

  std::optional<std::size_t> standing_out() const {
    const auto most = std::ranges::max_element(ns);
    const auto is_near = [&](const double& other) { return &other != &*most && kStandsOut * other > *most; };
    return *most > 0 && std::ranges::none_of(ns, is_near) ? std::optional<std::size_t>(most - ns.begin())
                                                          : std::nullopt;
  }
};

CollectiveRun CollectiveRun::of(const Launch& launch) {
  const Text* kernel = launch.name->readable;
  const Text* op = launch.op();
  // NCCL makes an all-to-all of sends and receives.
  const bool is_all_to_all =
      mentions(op, "all_to_all") || mentions(op, "alltoall") || mentions(kernel, "AlltoAll");
  CollectiveRun run{.where = Where::of(launch),
                    .duration = launch.duration(),
                    .kernel = kernel,
                    .is_point_to_point = mentions(kernel, "SendRecv") && !is_all_to_all};
  if (!launch.site) return run;
  const Operands& operands = launch.site->operands;
  run.group = operands.group;
  run.ranks = operands.ranks;
  if (operands.ranks < 2 || !launch.starts_work) return run;
  const double of_others = 1 - 1 / static_cast<double>(operands.ranks);
  const bool is_in_parts =
      is_all_to_all || mentions(kernel, "AllGather") || mentions(kernel, "ReduceScatter");
  const double factor = mentions(kernel, "AllReduce") ? 2 * of_others : is_in_parts ? of_others : 1;
  run.bus_bytes = factor * static_cast<double>(operands.message_bytes);
  return run;
}

void LateRanks::add_device(const std::string& name, const Account& account, bool may_go_on) {
  last_device_ =
      may_go_on ? std::ranges::find(devices_, name, &Device::name) - devices_.begin() : devices_.size();
  Device& device =
      last_device_ < devices_.size() ? devices_[last_device_] : devices_.emplace_back(Device{name});
  const double compute_ns = device.compute_ns * device.steps + static_cast<double>(account.of(Use::compute));
  device.steps += static_cast<double>(account.steps);
  device.compute_ns = compute_ns / std::max(device.steps, 1.0);
  device_steps_ += account.steps;
}

void LateRanks::add_step(std::uint64_t number, std::uint32_t ordinal,
                         const std::vector<CollectiveRun>& runs) {
  // Groups run side by side, so only the order within one is the same on all its devices.
  std::map<std::pair<std::uint64_t, std::string_view>, std::vector<const CollectiveRun*>> series;
  for (const CollectiveRun& run : runs) {
    series[{run.is_point_to_point ? 0 : run.group, run.is_point_to_point ? "" : run.kernel->view}].push_back(
        &run);
    if (run.is_point_to_point) shortest_send_ = std::min(shortest_send_, run.duration);
  }
  for (const auto& [key, own] : series) {
    std::vector<Collective>& collectives = collectives_[{number, ordinal, key.first, key.second, own.size()}];
    collectives.resize(own.size());
    for (std::size_t index = 0; index < own.size(); ++index) {
      Collective& collective = collectives[index];
      const CollectiveRun& run = *own[index];
      collective.second_shortest =
          std::min(collective.second_shortest, std::max(run.duration, collective.shortest.duration));
      if (run.duration < collective.shortest.duration) {
        collective.shortest = run;
        collective.shortest_on = last_device_;
      }
      collective.sum += run.duration;
      ++collective.devices;
    }
  }
}

// For collectives whose group is not known. In one group, one device comes last and all others wait for it.
// With several groups, each has a device that does not wait.
bool LateRanks::is_one_group() const {
  double transfer = 0;
  double of_all_others = 0;
  double of_next = 0;
  for (const auto& [key, collectives] : collectives_) {
    for (const Collective& each : collectives) {
      const CollectiveRun& run = each.shortest;
      if (run.group != 0 || run.is_point_to_point || run.ranks == devices_.size() || each.devices < 2)
        continue;
      if (run.ranks != 0 && run.ranks < devices_.size()) return false;
      transfer += static_cast<double>(run.duration);
      of_all_others += static_cast<double>(each.waiting()) / static_cast<double>(each.devices - 1);
      of_next += static_cast<double>(each.second_shortest - run.duration);
    }
  }
  return 2 * of_next >= of_all_others || 10 * of_all_others < transfer;
}

// A pipeline's stages all wait for one another. Only what a stage computes more than the others is its own
// fault.
void LateRanks::add_pipeline(Result& result, Blame& blame, const Blame& in_sends, Time waiting) const {
  auto left = static_cast<double>(waiting);
  const auto slowest = std::ranges::max_element(devices_, {}, &Device::compute_ns);
  double mean = 0;
  for (const Device& device : devices_) mean += device.compute_ns / static_cast<double>(devices_.size());
  const std::optional<std::size_t> last = in_sends.standing_out();
  const bool is_uneven = slowest->compute_ns > kEven * mean;
  if (is_uneven || (last && in_sends.ns[*last] > 0.9 * left)) {
    const std::size_t late = is_uneven ? slowest - devices_.begin() : *last;
    const double own =
        is_uneven ? std::min(left, (slowest->compute_ns - mean) * static_cast<double>(device_steps_)) : left;
    blame.ns[late] += own;
    add_costs(blame.places[late], result.bubble_waits);
    left -= own;
  }
  result.bubble_ns = left / static_cast<double>(device_steps_);
}

std::optional<LateRanks::Result> LateRanks::result() const {
  if (collectives_.empty()) return std::nullopt;
  Result result{.device_steps = device_steps_};
  const bool may_pair_without_group = is_one_group();
  Blame blame(devices_.size());
  Blame in_sends(devices_.size());
  Time all = 0;
  Time unpaired = 0;
  Time waiting = 0;
  Time waiting_in_sends = 0;
  for (const auto& [key, collectives] : collectives_) {
    for (const Collective& each : collectives) {
      const CollectiveRun& run = each.shortest;
      const bool is_on_all = each.devices == devices_.size();
      const bool is_paired = run.is_point_to_point || run.group != 0 ||
                             (is_on_all && (run.ranks == devices_.size() || may_pair_without_group));
      // A stage in the middle has more sends than those at the ends, so their order does not pair them.
      const Time own_waiting = run.is_point_to_point && !is_on_all
                                   ? each.sum - shortest_send_ * static_cast<Time>(each.devices)
                               : is_paired ? each.waiting()
                                           : 0;
      all += each.sum;
      unpaired += is_paired ? 0 : each.sum;
      waiting += own_waiting;
      const double bytes = run.bus_bytes * static_cast<double>(each.devices);
      result.transfers[run.where].add(
          {each.sum - own_waiting, each.devices, {.bytes = bytes}, bytes > 0 ? each.sum - own_waiting : 0});
      if (own_waiting == 0) continue;
      if (!run.is_point_to_point || is_on_all)
        (run.is_point_to_point ? in_sends : blame).add(each.shortest_on, run.where, own_waiting);
      if (!run.is_point_to_point) continue;
      waiting_in_sends += own_waiting;
      result.bubble_waits[run.where].add({own_waiting, 1});
    }
  }
  const auto steps = static_cast<double>(device_steps_);
  result.is_paired = 2 * unpaired <= all;
  result.transfer_ns = static_cast<double>(all - waiting) / steps;
  result.waiting_ns = static_cast<double>(waiting) / steps;
  if (waiting_in_sends > 0) add_pipeline(result, blame, in_sends, waiting_in_sends);
  if (const std::optional<std::size_t> late = blame.standing_out()) {
    result.late_device = devices_[*late].name;
    result.for_late_device_ns = blame.ns[*late] / steps;
    result.waits = std::move(blame.places[*late]);
  }
  return result;
}

}  // namespace kernmark
