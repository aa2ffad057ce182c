#pragma once

#include <map>
#include <ostream>
#include <unordered_map>

#include "analysis/views/grouping.hpp"

namespace kernmark {

// Writes Perfetto's protobuf format: a track for each GPU stream, with labels nested over the kernels.
class PerfettoWriter : public View {
 public:
  PerfettoWriter(std::ostream& out, Grouping& grouping) : out_(out), grouping_(grouping) {}

  void add(const LaunchTable& table) override;
  bool needs_details() const override { return grouping_.has(Part::grid); }

 private:
  // Operations that overlap in one stream, as a graph's branches do, get lanes of their own.
  struct Lane {
    std::uint64_t track;
    Time busy_until = 0;
    std::uint32_t invocation = kNoInvocation;
    std::vector<Heading> open;
  };

  std::uint64_t add_track(std::uint64_t parent, const std::string& name);
  Lane& lane_for(const Launch& launch);
  void add_launch(const Launch& launch, const LaunchTable& table);
  void begin_slice(const Lane& lane, const Launch& launch, const Heading& heading, std::uint64_t invocation);
  void end_slices(Lane& lane, std::size_t kept);
  template <class Fill>
  void write_packet(Fill fill);

  std::ostream& out_;
  Grouping& grouping_;
  std::string packet_;
  std::unordered_map<const Text*, std::uint64_t> name_ids_;
  std::uint64_t tracks_ = 0;
  std::uint64_t process_ = 0;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<Lane>> streams_;  // by device and stream
  Time origin_ = 0;
};

}  // namespace kernmark
