#include "analysis/views/perfetto.hpp"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"

namespace kernmark {
namespace {

using Message = protozero::pbf_writer;

// Field numbers from Perfetto's protos/perfetto/trace.
namespace field {
constexpr int kPacket = 1;
constexpr int kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13,
              kTrackDescriptor = 60;
constexpr int kUuid = 1, kTrackName = 2, kParentUuid = 5;
constexpr int kAnnotation = 4, kType = 9, kNameId = 10, kTrackUuid = 11, kCategory = 22;
constexpr int kEventNames = 2, kInternedId = 1, kInternedName = 2;
constexpr int kUnsignedValue = 3, kStringValue = 6, kAnnotationName = 10;
}  // namespace field

enum EventType { kSliceBegin = 1, kSliceEnd = 2 };
enum SequenceFlag { kStateCleared = 1, kNeedsState = 2 };

}  // namespace

template <class Fill>
void PerfettoWriter::write_packet(Fill fill) {
  const bool is_first = packet_.empty();
  packet_.clear();
  {
    Message trace(packet_);
    Message packet(trace, field::kPacket);
    packet.add_uint32(field::kSequenceId, 1);
    packet.add_uint32(field::kSequenceFlags, is_first ? kStateCleared : kNeedsState);
    fill(packet);
  }
  out_ << packet_;
}

std::uint64_t PerfettoWriter::add_track(std::uint64_t parent, const std::string& name) {
  write_packet([&](Message& packet) {
    Message track(packet, field::kTrackDescriptor);
    track.add_uint64(field::kUuid, ++tracks_);
    track.add_string(field::kTrackName, valid_utf8(name));
    if (parent != 0) track.add_uint64(field::kParentUuid, parent);
  });
  return tracks_;
}

void PerfettoWriter::add(const LaunchTable& table) {
  process_ = add_track(0, table.process.name);
  streams_.clear();
  Progress progress("writing", table.size());
  table.for_each([&](const Launch& launch) {
    // Perfetto drops negative times.
    if (streams_.empty()) origin_ = std::min<Time>(0, launch.start);
    add_launch(launch, table);
    progress.step();
  });
  for (auto& [stream, lanes] : streams_) {
    for (Lane& lane : lanes) end_slices(lane, 0);
  }
}

PerfettoWriter::Lane& PerfettoWriter::lane_for(const Launch& launch) {
  std::vector<Lane>& lanes = streams_[{launch.device, launch.stream}];
  const auto free =
      std::ranges::find_if(lanes, [&](const Lane& each) { return each.busy_until <= launch.start; });
  if (free != lanes.end()) return *free;
  const std::string name = "GPU " + std::to_string(launch.device) + ", stream " +
                           std::to_string(launch.stream) +
                           (lanes.empty() ? "" : ", lane " + std::to_string(lanes.size() + 1));
  return lanes.emplace_back(Lane{add_track(process_, name)});
}

void PerfettoWriter::add_launch(const Launch& launch, const LaunchTable& table) {
  Lane& lane = lane_for(launch);
  std::vector<Heading> headings = grouping_.headings_of(grouping_.group_of(launch, table.process));

  const bool is_new_invocation = std::exchange(lane.invocation, launch.invocation) != launch.invocation;
  const auto goes_on = [&](const Heading& open, const Heading& next) {
    const bool ends_with_invocation =
        !is_place(next.part) && (next.part != Part::range || launch.graph_node != 0);
    return open == next && next.part != Part::kernel && !(is_new_invocation && ends_with_invocation) &&
           !(next.part == Part::buffer && launch.starts_site);
  };
  const auto first_new =
      std::mismatch(lane.open.begin(), lane.open.end(), headings.begin(), headings.end(), goes_on).second;
  end_slices(lane, static_cast<std::size_t>(first_new - headings.begin()));
  const std::uint64_t number =
      launch.invocation == kNoInvocation ? 0 : table.invocations[launch.invocation].number;
  for (auto heading = first_new; heading != headings.end(); ++heading)
    begin_slice(lane, launch, *heading, number);
  lane.open = std::move(headings);
  lane.busy_until = launch.end;
}

void PerfettoWriter::begin_slice(const Lane& lane, const Launch& launch, const Heading& heading,
                                 std::uint64_t invocation) {
  write_packet([&](Message& packet) {
    const auto [name, is_new] = name_ids_.try_emplace(heading.text, name_ids_.size() + 1);
    packet.add_uint64(field::kTimestamp, static_cast<std::uint64_t>(launch.start - origin_));
    if (is_new) {
      Message interned(packet, field::kInternedData);
      Message entry(interned, field::kEventNames);
      entry.add_uint64(field::kInternedId, name->second);
      entry.add_string(field::kInternedName, heading.text->c_str());
    }
    Message event(packet, field::kTrackEvent);
    event.add_enum(field::kType, kSliceBegin);
    event.add_uint64(field::kTrackUuid, lane.track);
    event.add_uint64(field::kNameId, name->second);
    event.add_string(field::kCategory, name_of(heading.part));
    if (heading.part == Part::program && invocation != 0) {
      Message annotation(event, field::kAnnotation);
      annotation.add_string(field::kAnnotationName, "invocation");
      annotation.add_uint64(field::kUnsignedValue, invocation);
    } else if (heading.part == Part::buffer && launch.source()) {
      Message annotation(event, field::kAnnotation);
      annotation.add_string(field::kAnnotationName, "source");
      annotation.add_string(field::kStringValue, launch.source()->c_str());
    }
  });
}

void PerfettoWriter::end_slices(Lane& lane, std::size_t kept) {
  for (; lane.open.size() > kept; lane.open.pop_back()) {
    write_packet([&](Message& packet) {
      packet.add_uint64(field::kTimestamp, static_cast<std::uint64_t>(lane.busy_until - origin_));
      Message event(packet, field::kTrackEvent);
      event.add_enum(field::kType, kSliceEnd);
      event.add_uint64(field::kTrackUuid, lane.track);
    });
  }
}

}  // namespace kernmark
