#include "core/formats/recording_writer.hpp"

#include <cstring>
#include <protozero/pbf_builder.hpp>
#include <utility>

namespace kernmark::recording {
namespace {

using Block = protozero::pbf_builder<BlockField>;

// A program may put a step number in every range.
constexpr std::size_t kMostRememberedTexts = 1 << 16;

void append(std::string& packed, std::uint64_t value) { protozero::add_varint_to_buffer(&packed, value); }

// Steps wrap around, so any two values have one.
void append_step(std::string& packed, std::uint64_t from, std::uint64_t to) {
  append(packed, protozero::encode_zigzag64(static_cast<std::int64_t>(to - from)));
}

void append_time_step(std::string& packed, Time from, Time to) {
  append_step(packed, static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to));
}

}  // namespace

std::uint64_t BlockEncoder::number_of(std::string_view text) {
  if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
  if (texts_.size() == kMostRememberedTexts) texts_.clear();
  Block(definitions_).add_bytes(BlockField::text, text.data(), text.size());
  return texts_[std::string(text)] = texts_written_++;
}

void BlockEncoder::define(BlockField field, Row row) {
  std::string packed;
  for (const std::uint64_t value : row) append(packed, value);
  Block(definitions_).add_bytes(field, packed);
}

// CUPTI gives a kernel's records one pointer, and comparing a long name is faster than hashing it.
std::uint64_t BlockEncoder::number_of_kernel(const char* name) {
  if (kernels_.size() == kMostRememberedTexts) kernels_.clear();
  const auto [known, is_new] = kernels_.try_emplace(name);
  if (is_new || std::strcmp(known->second.first.c_str(), name) != 0) known->second = {name, number_of(name)};
  return known->second.second;
}

void BlockEncoder::add(const Batch& batch) {
  std::string events;
  std::string_view characters = batch.characters;
  std::string kernels;
  Time last_time = 0;
  std::uint64_t last_run = 0;
  std::uint64_t last_named_call = 0;
  const auto take_text = [&](std::size_t length) {
    return number_of(std::exchange(characters, characters.substr(length)).substr(0, length));
  };
  for (const HostRecord& record : batch.records) {
    append(events, static_cast<std::uint64_t>(record.event));
    append_time_step(events, std::exchange(last_time, record.time), record.time);
    if (record.lasting_text) {
      append(events, number_of(record.lasting_text));
    } else if (has_context(record.event)) {
      append(events, dictionary_.number_of(batch.contexts[record.detail], *this));
    } else if (record.event == Event::open_application) {
      append(events, take_text(record.detail));
    } else if (record.event == Event::call && record.detail > 0) {
      append_step(kernels, std::exchange(last_named_call, record.value), record.value);
      append(kernels, take_text(record.detail));
    }
    if (record.event == Event::open_span) append(events, record.detail);
    if (record.event == Event::call_site) {
      append_step(events, std::exchange(last_run, record.value), record.value);
    } else if (record.event != Event::restart && record.event != Event::open_application) {
      append(events, record.value);
    }
  }
  std::string host_calls;
  Time last_call = 0;
  for (const auto& [start, end, name] : batch.host_calls) {
    append_time_step(host_calls, std::exchange(last_call, start), start);
    append(host_calls, static_cast<std::uint64_t>(end - start));
    append(host_calls, number_of(without_version(name)));
  }
  Block block(body_);
  protozero::pbf_builder<ThreadField> thread(block, BlockField::thread);
  thread.add_uint32(ThreadField::id, batch.thread);
  thread.add_bytes(ThreadField::events, events);
  if (!kernels.empty()) thread.add_bytes(ThreadField::kernels, kernels);
  if (!host_calls.empty()) thread.add_bytes(ThreadField::host_calls, host_calls);
  std::string waits;
  Time last_wait = 0;
  for (const auto& [start, end] : batch.waits) {
    append_time_step(waits, std::exchange(last_wait, start), start);
    append(waits, static_cast<std::uint64_t>(end - start));
  }
  if (!waits.empty()) thread.add_bytes(ThreadField::waits, waits);
  if (batch.blocked_call != 0) thread.add_uint32(ThreadField::blocked_call, batch.blocked_call);
}

void BlockEncoder::add(std::span<const HostSample> samples) {
  std::string packed;
  Time last_time = 0;
  for (const HostSample& sample : samples) {
    append(packed, sample.thread);
    append_time_step(packed, std::exchange(last_time, sample.time), sample.time);
    append(packed, static_cast<std::uint64_t>(sample.duration));
    append(packed, static_cast<std::uint64_t>(sample.state));
    for (const Text* text : {sample.source, sample.function, sample.user_source})
      append(packed, text ? define_text(text->view) : 0);
  }
  Block(body_).add_bytes(BlockField::samples, packed);
}

void BlockEncoder::add_gpu(std::uint32_t device, const Gpu& gpu) {
  gpus_.insert(device);
  std::string packed;
  for (const std::uint64_t value : {std::uint64_t{device}, gpu.capability, gpu.multiprocessors, gpu.clock_hz,
                                    gpu.memory_bytes_per_second})
    append(packed, value);
  for (const char letter : gpu.name) append(packed, static_cast<unsigned char>(letter));
  Block(body_).add_bytes(BlockField::gpu, packed);
  if (gpu.uuid.empty()) return;
  packed.clear();
  append(packed, device);
  for (const char letter : gpu.uuid) append(packed, static_cast<unsigned char>(letter));
  Block(body_).add_bytes(BlockField::gpu_uuid, packed);
}

void BlockEncoder::add(std::span<const CounterSample> samples) {
  std::string packed;
  Time last_end = 0;
  for (const CounterSample& sample : samples) {
    append(packed, sample.device);
    append_time_step(packed, std::exchange(last_end, sample.end), sample.start);
    append(packed, static_cast<std::uint64_t>(sample.end - sample.start));
    for (const std::uint64_t count : sample.counts) append(packed, count);
  }
  Block(body_).add_bytes(BlockField::counter_samples, packed);
}

void BlockEncoder::add(std::span<const ClockSample> samples) {
  std::string packed;
  Time last_time = 0;
  for (const ClockSample& sample : samples) {
    append_time_step(packed, std::exchange(last_time, sample.time), sample.time);
    for (const std::uint64_t value :
         {sample.device, sample.sm_mhz, sample.memory_mhz, sample.milliwatts, sample.reasons})
      append(packed, value);
  }
  Block(body_).add_bytes(BlockField::clock_samples, packed);
}

void BlockEncoder::note_unloaded_code() {
  if (!std::exchange(has_noted_unloading_, true)) Block(body_).add_bool(BlockField::unloaded, true);
}

void BlockEncoder::note_following_on() { Block(body_).add_bool(BlockField::follows_on, true); }

void BlockEncoder::note_failure(const std::string& cause) {
  Block(body_).add_bytes(BlockField::failure, cause);
}

void BlockEncoder::add(const ProcessRange& range) {
  const std::uint64_t text = number_of(range.text);
  Block block(body_);
  protozero::pbf_builder<ProcessRangeField> message(block, BlockField::process_range);
  message.add_uint64(ProcessRangeField::id, range.id);
  message.add_uint64(ProcessRangeField::text, text);
  message.add_int64(ProcessRangeField::start, range.start);
  message.add_int64(ProcessRangeField::end, *range.end);
  if (range.step != 0) message.add_uint64(ProcessRangeField::step, range.step);
}

void BlockEncoder::add(const GpuOperation& operation) {
  const std::uint64_t detail = operation.kind == NameKind::kernel
                                   ? number_of_kernel(operation.kernel ? operation.kernel : "")
                                   : operation.direction + (operation.is_pageable ? kPageable : 0);
  const std::uint64_t name = detail << kNameKindBits | static_cast<std::uint64_t>(operation.kind);
  if (!operation.is_finished()) {
    std::string packed;
    for (const std::uint64_t value : std::initializer_list<std::uint64_t>{
             name, operation.correlation, operation.graph_node, operation.device, operation.stream})
      append(packed, value);
    return Block(body_).add_bytes(BlockField::unfinished, packed);
  }
  Columns& columns = streams_[{operation.device, operation.stream}];
  append(columns.name, name);
  append_time_step(columns.gap, std::exchange(columns.last_end, operation.end), operation.start);
  append(columns.duration, static_cast<std::uint64_t>(operation.end - operation.start));
  append_step(columns.correlation_step, std::exchange(columns.last_correlation, operation.correlation),
              operation.correlation);
  append_step(columns.node_step, std::exchange(columns.last_node, operation.graph_node),
              operation.graph_node);
  const auto [known, is_new] =
      columns.shape_positions.try_emplace(operation.shape, columns.shape_positions.size());
  append(columns.shape, known->second);
  if (!is_new) return;
  for (const std::uint32_t size : operation.shape) append(columns.shapes, size);
}

bool BlockEncoder::add_node_table(std::uint64_t id, const std::string& text) {
  if (!node_tables_.insert(id).second) return false;
  Block(body_).add_bytes(BlockField::node_table, text);
  return true;
}

void BlockEncoder::add_capture_ranges(std::uint32_t graph, Time valid_until,
                                      const std::function<std::vector<CapturedNode>()>& nodes) {
  const auto [known, is_new] = graphs_valid_until_.try_emplace(graph, valid_until);
  if (!is_new && std::exchange(known->second, valid_until) == valid_until) return;
  Block block(body_);
  protozero::pbf_builder<GraphField> message(block, BlockField::graph);
  message.add_uint32(GraphField::id, graph);
  message.add_int64(GraphField::valid_until, valid_until);
  if (!is_new) return;
  for (const CapturedNode& node : nodes()) {
    std::string packed;
    append(packed, node.number);
    for (const std::string& text : node.texts) append(packed, number_of(text));
    message.add_bytes(GraphField::node, packed);
  }
}

std::string BlockEncoder::take_block() {
  Block block(body_);
  for (const auto& [place, columns] : std::exchange(streams_, {})) {
    protozero::pbf_builder<StreamField> stream(block, BlockField::stream);
    stream.add_uint32(StreamField::device, place.first);
    stream.add_uint32(StreamField::id, place.second);
    stream.add_bytes(StreamField::name, columns.name);
    stream.add_bytes(StreamField::gap, columns.gap);
    stream.add_bytes(StreamField::duration, columns.duration);
    stream.add_bytes(StreamField::correlation_step, columns.correlation_step);
    stream.add_bytes(StreamField::node_step, columns.node_step);
    stream.add_bytes(StreamField::shape, columns.shape);
    stream.add_bytes(StreamField::shapes, columns.shapes);
  }
  return std::exchange(definitions_, {}) + std::exchange(body_, {});
}

void BlockEncoder::forget() {
  const std::uint64_t written = texts_written_;
  dictionary_.forget();
  DictionaryWriter dictionary = std::move(dictionary_);
  *this = {};
  texts_written_ = written;
  dictionary_ = std::move(dictionary);
}

}  // namespace kernmark::recording
