#include "analysis/views/perfetto_packets.hpp"

#include <protozero/pbf_writer.hpp>

#include "core/base/printable.hpp"

namespace kernmark {
namespace {

using Message = protozero::pbf_writer;

// Field numbers from Perfetto's protos/perfetto/trace.
namespace field {
constexpr int kPacket = 1;
constexpr int kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13,
              kTrackDescriptor = 60;
constexpr int kUuid = 1, kTrackName = 2, kParentUuid = 5, kCounterDescriptor = 8;
constexpr int kAnnotation = 4, kType = 9, kNameId = 10, kTrackUuid = 11, kCategory = 22, kCounterValue = 44,
              kFlow = 47, kEndOfFlow = 48;
constexpr int kEventNames = 2, kInternedId = 1, kInternedName = 2;
constexpr int kUnsignedValue = 3, kDoubleValue = 5, kStringValue = 6, kAnnotationName = 10;
}  // namespace field

enum EventType { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounter = 4 };
enum SequenceFlag { kStateCleared = 1, kNeedsState = 2 };

void add_argument(Message& event, const PerfettoPackets::Argument& argument) {
  Message annotation(event, field::kAnnotation);
  annotation.add_string(field::kAnnotationName, argument.name);
  if (const auto* count = std::get_if<std::uint64_t>(&argument.value))
    annotation.add_uint64(field::kUnsignedValue, *count);
  if (const auto* number = std::get_if<double>(&argument.value))
    annotation.add_double(field::kDoubleValue, *number);
  if (const auto* text = std::get_if<std::string_view>(&argument.value))
    annotation.add_string(field::kStringValue, text->data(), text->size());
}

}  // namespace

template <class Fill>
void PerfettoPackets::write_packet(Fill fill) {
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

std::uint64_t PerfettoPackets::add_track(std::uint64_t parent, const std::string& name) {
  return write_track(parent, name, false);
}

std::uint64_t PerfettoPackets::add_counter_track(std::uint64_t parent, const std::string& name) {
  return write_track(parent, name, true);
}

void PerfettoPackets::add_counter_value(std::uint64_t track, std::uint64_t time, double value) {
  write_packet([&](Message& packet) {
    packet.add_uint64(field::kTimestamp, time);
    Message event(packet, field::kTrackEvent);
    event.add_enum(field::kType, kCounter);
    event.add_uint64(field::kTrackUuid, track);
    event.add_double(field::kCounterValue, value);
  });
}

std::uint64_t PerfettoPackets::write_track(std::uint64_t parent, const std::string& name, bool is_counter) {
  write_packet([&](Message& packet) {
    Message track(packet, field::kTrackDescriptor);
    track.add_uint64(field::kUuid, ++tracks_);
    track.add_string(field::kTrackName, valid_utf8(name));
    if (parent != 0) track.add_uint64(field::kParentUuid, parent);
    if (is_counter) track.add_message(field::kCounterDescriptor, std::string());
  });
  return tracks_;
}

void PerfettoPackets::add_instant(const Event& event) { write_event(event, kInstant); }
void PerfettoPackets::begin_slice(const Event& event) { write_event(event, kSliceBegin); }

void PerfettoPackets::write_event(const Event& event, int type) {
  write_packet([&](Message& packet) {
    const auto [name, is_new] = name_ids_.try_emplace(event.name, name_ids_.size() + 1);
    packet.add_uint64(field::kTimestamp, event.time);
    if (is_new) {
      Message interned(packet, field::kInternedData);
      Message entry(interned, field::kEventNames);
      entry.add_uint64(field::kInternedId, name->second);
      entry.add_string(field::kInternedName, event.name->c_str());
    }
    Message message(packet, field::kTrackEvent);
    message.add_enum(field::kType, type);
    message.add_uint64(field::kTrackUuid, event.track);
    message.add_uint64(field::kNameId, name->second);
    message.add_string(field::kCategory, event.category.data(), event.category.size());
    if (event.arrow != 0)
      message.add_fixed64(type == kInstant ? field::kFlow : field::kEndOfFlow, event.arrow);
    for (const Argument& argument : event.arguments) add_argument(message, argument);
  });
}

void PerfettoPackets::end_slice(std::uint64_t track, std::uint64_t time) {
  write_packet([&](Message& packet) {
    packet.add_uint64(field::kTimestamp, time);
    Message event(packet, field::kTrackEvent);
    event.add_enum(field::kType, kSliceEnd);
    event.add_uint64(field::kTrackUuid, track);
  });
}

}  // namespace kernmark
