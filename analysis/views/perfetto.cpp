#include "analysis/views/perfetto.hpp"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "analysis/system/progress.hpp"
#include "analysis/views/invocations.hpp"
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

void PerfettoWriter::add(const Profile& profile) {
  const std::vector<std::uint32_t> order = operations_by_time(profile);
  // Perfetto drops negative times.
  origin_ = order.empty() ? 0 : std::min<Time>(0, profile.operations[order[0]].start);
  if (!profile.continues) {
    process_ = add_track(0, profile.name);
    streams_.clear();
  }
  Progress progress("writing", order.size());
  for (const std::uint32_t index : order) {
    const Operation& operation = profile.operations[index];
    std::vector<Lane>& lanes = streams_[{operation.device, operation.stream}];
    auto lane = std::find_if(lanes.begin(), lanes.end(),
                             [&](const Lane& each) { return each.busy_until <= operation.start; });
    if (lane == lanes.end()) {
      const std::string name = "GPU " + std::to_string(operation.device) + ", stream " +
                               std::to_string(operation.stream) +
                               (lanes.empty() ? "" : ", lane " + std::to_string(lanes.size() + 1));
      lane = lanes.insert(lane, {add_track(process_, name)});
    }
    add_operation(*lane, profile, index);
    progress.step();
  }
  for (auto& [stream, lanes] : streams_) {
    for (Lane& lane : lanes) end_slices(lane, 0);
  }
}

void PerfettoWriter::add_operation(Lane& lane, const Profile& profile, std::uint32_t index) {
  const Operation& operation = profile.operations[index];
  const Attribution& attribution = profile.attributions[index];
  const Context& context = profile.contexts[attribution.context];
  const std::vector<Frame> frames =
      grouping_.frames_of(grouping_.group_of(context, profile.name_of(operation).readable));

  const bool is_new_invocation =
      std::exchange(lane.invocation, attribution.invocation) != attribution.invocation;
  const auto goes_on = [&](const Frame& open, const Frame& next) {
    const bool ends_with_invocation = next.part != Part::range || operation.graph_node != 0;
    return open == next && next.part != Part::kernel && !(is_new_invocation && ends_with_invocation) &&
           !(next.part == Part::buffer && attribution.starts_site);
  };
  const auto first_new =
      std::mismatch(lane.open.begin(), lane.open.end(), frames.begin(), frames.end(), goes_on).second;
  end_slices(lane, static_cast<std::size_t>(first_new - frames.begin()));
  const std::uint64_t number =
      attribution.invocation == kNoInvocation ? 0 : profile.invocations[attribution.invocation].number;
  for (auto frame = first_new; frame != frames.end(); ++frame)
    begin_slice(lane, operation.start, *frame, context, number);
  lane.open = frames;
  lane.busy_until = operation.end;
}

void PerfettoWriter::begin_slice(const Lane& lane, Time time, const Frame& frame, const Context& context,
                                 std::uint64_t invocation) {
  write_packet([&](Message& packet) {
    const auto [name, is_new] = name_ids_.try_emplace(frame.text, name_ids_.size() + 1);
    packet.add_uint64(field::kTimestamp, static_cast<std::uint64_t>(time - origin_));
    if (is_new) {
      Message interned(packet, field::kInternedData);
      Message entry(interned, field::kEventNames);
      entry.add_uint64(field::kInternedId, name->second);
      entry.add_string(field::kInternedName, frame.text->c_str());
    }
    Message event(packet, field::kTrackEvent);
    event.add_enum(field::kType, kSliceBegin);
    event.add_uint64(field::kTrackUuid, lane.track);
    event.add_uint64(field::kNameId, name->second);
    event.add_string(field::kCategory, kPartNames[static_cast<std::size_t>(frame.part)].data());
    if (frame.part == Part::program && invocation != 0) {
      Message annotation(event, field::kAnnotation);
      annotation.add_string(field::kAnnotationName, "invocation");
      annotation.add_uint64(field::kUnsignedValue, invocation);
    } else if (frame.part == Part::buffer && context.source) {
      Message annotation(event, field::kAnnotation);
      annotation.add_string(field::kAnnotationName, "source");
      annotation.add_string(field::kStringValue, context.source->c_str());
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
