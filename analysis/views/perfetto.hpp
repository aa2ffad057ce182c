#pragma once

#include <map>

#include "analysis/counters/sampled_gpus.hpp"
#include "analysis/views/grouping.hpp"
#include "analysis/views/perfetto_packets.hpp"

namespace kernmark {

// A timeline for Perfetto. Each GPU stream has a track with labels nested over the kernels, and each host
// thread one with its launches, from which arrows lead to those kernels. Two more have the steps and the
// host's waits, and others the GPU's counters and clock.
class PerfettoWriter : public View {
 public:
  PerfettoWriter(std::ostream& out, Grouping& grouping) : packets_(out), grouping_(grouping) {}

  void add(const Tables& tables) override;
  Needs needs() const override { return grouping_.needs() | Needs{.counters = true}; }

 private:
  // Operations that overlap in one stream, as a graph's branches do, get lanes of their own.
  struct Lane {
    std::uint64_t track;
    Time busy_until = 0;
    std::uint32_t invocation = kNoInvocation;
    std::vector<Heading> open;
  };

  // Perfetto drops negative times.
  std::uint64_t time_of(Time moment) const {
    return static_cast<std::uint64_t>(std::max<Time>(0, moment - origin_));
  }
  Lane& lane_for(const Launch& launch);
  void add_launch(const Launch& launch, const LaunchTable& table);
  std::uint64_t add_call(const Launch& launch, const Text* name);
  void end_slices(Lane& lane, std::size_t kept);
  void add_steps(const Tables& tables, std::span<const Time> first_launches);
  void add_waits(const Tables& tables);
  void add_samples(std::uint32_t number, const SampledGpus::Device& device);

  PerfettoPackets packets_;
  Grouping& grouping_;
  TextPool own_names_;
  std::uint64_t arrows_ = 0;
  // Of the process at hand.
  std::uint64_t process_ = 0;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<Lane>> streams_;  // by device and stream
  std::map<std::uint32_t, std::uint64_t> thread_tracks_;
  std::uint64_t last_graph_call_ = 0;
  Time origin_ = 0;
};

}  // namespace kernmark
