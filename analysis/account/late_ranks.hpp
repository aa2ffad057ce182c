#pragma once

#include <map>

#include "analysis/account/costs.hpp"

namespace kernmark {

// One kernel of a collective, a send or a receive, on one device.
struct CollectiveRun {
  Where where;
  Time duration = 0;
  const Text* kernel = nullptr;
  // These are 0 where they are not known.
  std::uint64_t group = 0;
  std::uint64_t ranks = 0;
  double bus_bytes = 0;  // what its slowest link carries, as nccl-tests counts it for bus bandwidth
  bool is_point_to_point = false;

  static CollectiveRun of(const Launch& launch);
};

// Tells waiting from transfer in communication. A collective ends on all devices of its group at once, so the
// one on which it is shortest came last, and on the others the difference is waiting. That needs no common
// clock.
class LateRanks {
 public:
  // Times are means for one step of one device.
  struct Result {
    std::size_t device_steps = 0;  // over which `waits` and `transfers` are sums
    // False if it is not known which devices form a group. All time then counts as transfer.
    bool is_paired = true;
    double transfer_ns = 0;
    double waiting_ns = 0;
    std::string late_device;  // empty unless the others wait for one far more than for any other
    // Two parts of the waiting.
    double for_late_device_ns = 0;
    double bubble_ns = 0;
    Costs waits;         // for the late device
    Costs bubble_waits;  // in sends and receives
    Costs transfers;     // their bytes are bus bytes
  };

  // With `may_go_on`, it is more of an earlier device of that name.
  void add_device(const std::string& name, const Account& account, bool may_go_on);
  // For the device that was added last. Steps of a side loop share a number, and `ordinal` counts them.
  void add_step(std::uint64_t number, std::uint32_t ordinal, const std::vector<CollectiveRun>& runs);
  // Nothing if there was no communication.
  std::optional<Result> result() const;

 private:
  struct Device {
    std::string name;
    double compute_ns = 0;  // in one step
    double steps = 0;
  };
  // One collective of one step, over the devices so far.
  struct Collective {
    CollectiveRun shortest{.duration = kNever};
    Time second_shortest = kNever;
    std::size_t shortest_on = 0;
    Time sum = 0;
    std::size_t devices = 0;

    Time waiting() const { return sum - shortest.duration * static_cast<Time>(devices); }
  };
  struct Blame;

  bool is_one_group() const;
  void add_pipeline(Result& result, Blame& blame, const Blame& in_sends, Time waiting) const;

  std::vector<Device> devices_;
  std::size_t last_device_ = 0;
  std::size_t device_steps_ = 0;
  Time shortest_send_ = kNever;
  // By step, group and kernel, and then in order. Devices that ran a kernel a different number of times
  // cannot be paired.
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::uint64_t, std::string_view, std::size_t>,
           std::vector<Collective>>
      collectives_;
};

}  // namespace kernmark
