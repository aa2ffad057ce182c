#include "core/formats/recording_reader.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <protozero/pbf_message.hpp>
#include <vector>

#include "core/base/checksum.hpp"
#include "core/formats/packed_values.hpp"

namespace kernmark::recording {
namespace {

using protozero::data_view;
using protozero::pbf_message;

// protozero only asserts that a field has the type that is asked for.
data_view bytes_of(protozero::pbf_reader& field) {
  if (field.wire_type() != protozero::pbf_wire_type::length_delimited) throw DamagedBlock();
  return field.get_view();
}

template <class Number = std::uint32_t>
Number number_of(protozero::pbf_reader& field) {
  if (field.wire_type() != protozero::pbf_wire_type::varint) throw DamagedBlock();
  return static_cast<Number>(field.get_uint64());
}

std::string_view text_of(protozero::pbf_reader& field) {
  const data_view bytes = bytes_of(field);
  return {bytes.data(), bytes.size()};
}

std::vector<std::uint64_t> read_row(PackedValues values) {
  std::vector<std::uint64_t> row;
  while (!values.empty()) row.push_back(values.take());
  return row;
}

std::vector<Dimensions> read_shapes(PackedValues values) {
  std::vector<Dimensions> shapes;
  while (!values.empty()) {
    for (std::uint32_t& size : shapes.emplace_back()) size = static_cast<std::uint32_t>(values.take());
  }
  return shapes;
}

class BlockDecoder {
 public:
  explicit BlockDecoder(Listener& listener) : listener_(listener) {}

  void read(const std::string& bytes) {
    for (pbf_message<BlockField> block(bytes); block.next();) {
      switch (block.tag()) {
        case BlockField::text:
          listener_.on_text(text_of(block));
          ++texts_;
          break;
        case BlockField::frame:
          listener_.on_frame(read_row(PackedValues(bytes_of(block))));
          break;
        case BlockField::context:
          listener_.on_context(read_row(PackedValues(bytes_of(block))));
          ++contexts_;
          break;
        case BlockField::samples:
          read_samples(PackedValues(bytes_of(block)));
          break;
        case BlockField::node_table:
          listener_.on_node_table(text_of(block));
          break;
        case BlockField::thread:
          read_thread(bytes_of(block));
          break;
        case BlockField::stream:
          read_stream(bytes_of(block));
          break;
        case BlockField::graph:
          read_graph(bytes_of(block));
          break;
        case BlockField::process_range:
          read_process_range(bytes_of(block));
          break;
        case BlockField::gpu:
          read_gpu(PackedValues(bytes_of(block)));
          break;
        case BlockField::gpu_uuid:
          read_gpu_uuid(PackedValues(bytes_of(block)));
          break;
        case BlockField::counter_samples:
          read_counter_samples(PackedValues(bytes_of(block)));
          break;
        case BlockField::clock_samples:
          read_clock_samples(PackedValues(bytes_of(block)));
          break;
        case BlockField::unfinished:
          read_unfinished(PackedValues(bytes_of(block)));
          break;
        case BlockField::failure:
          listener_.on_failure(text_of(block));
          break;
        case BlockField::unloaded:
          listener_.on_unloaded_code();
          block.skip();
          break;
        case BlockField::follows_on:
          listener_.on_following_on();
          block.skip();
          break;
        default:
          block.skip();
      }
    }
  }

 private:
  using KernelsByCall = std::map<std::uint32_t, std::uint64_t>;

  void read_thread(data_view bytes) {
    std::uint32_t id = 0;
    std::map<ThreadField, PackedValues> fields;
    for (pbf_message<ThreadField> thread(bytes); thread.next();) {
      if (const ThreadField field = thread.tag(); field == ThreadField::id) {
        id = number_of(thread);
      } else if (field == ThreadField::blocked_call) {
        listener_.on_blocked_call(number_of(thread));
      } else if (field <= ThreadField::host_calls) {
        fields[field] = PackedValues(bytes_of(thread));
      } else {
        thread.skip();
      }
    }
    read_events(id, fields[ThreadField::events], read_kernels(fields[ThreadField::kernels]));
    Time time = 0;
    for (PackedValues runs = fields[ThreadField::older_runs]; !runs.empty();) {
      time = runs.take_time_step(time);
      listener_.on_older_run(id, time, runs.take());
    }
    time = 0;
    for (PackedValues waits = fields[ThreadField::waits]; !waits.empty();) {
      time = waits.take_time_step(time);
      listener_.on_wait(id, time, time + static_cast<Time>(waits.take_below(kLongestOperation)));
    }
    time = 0;
    for (PackedValues calls = fields[ThreadField::host_calls]; !calls.empty();) {
      time = calls.take_time_step(time);
      const Time end = time + static_cast<Time>(calls.take_below(kLongestOperation));
      listener_.on_host_call(id, time, end, calls.take_below(texts_));
    }
  }

  void read_samples(PackedValues values) {
    for (StoredSample sample; !values.empty();) {
      sample.thread = static_cast<std::uint32_t>(values.take());
      sample.time = values.take_time_step(sample.time);
      sample.duration = static_cast<Time>(values.take_below(kLongestOperation));
      // A state that a later release has added says nothing here.
      const std::uint64_t state = values.take();
      sample.state = state < kHostStateNames.size() ? static_cast<HostState>(state) : HostState::running;
      for (std::uint64_t& text : sample.texts) text = values.take_below(texts_ + 1);
      listener_.on_sample(sample);
    }
  }

  KernelsByCall read_kernels(PackedValues values) const {
    KernelsByCall kernels;
    for (std::uint64_t correlation = 0; !values.empty();) {
      correlation = values.take_step(correlation);
      kernels[static_cast<std::uint32_t>(correlation)] = values.take_below(texts_);
    }
    return kernels;
  }

  void read_events(std::uint32_t thread, PackedValues values, const KernelsByCall& kernels) {
    std::uint64_t run = 0;
    for (Time time = 0; !values.empty();) {
      const auto event = static_cast<Event>(values.take_below(static_cast<unsigned>(Event::wait_site) + 1));
      StoredEvent stored{event, time = values.take_time_step(time)};
      if (event == Event::open_application || event == Event::open_span)
        stored.text = values.take_below(texts_);
      if (event == Event::open_span || event == Event::older_mark) stored.detail = values.take();
      if (has_context(event)) stored.detail = values.take_below(contexts_ + 1);
      if (event == Event::call_site) {
        stored.value = run = values.take_step(run);
      } else if (event != Event::restart && event != Event::open_application) {
        stored.value = values.take();
      }
      if (event == Event::call_end && stored.value > static_cast<unsigned>(Expected::graph))
        throw DamagedBlock();
      if (event == Event::call) {
        if (const auto named = kernels.find(static_cast<std::uint32_t>(stored.value)); named != kernels.end())
          stored.text = named->second;
      }
      listener_.on_event(thread, stored);
    }
  }

  void read_gpu(PackedValues values) {
    const auto device = static_cast<std::uint32_t>(values.take());
    Gpu gpu{values.take(), values.take(), values.take(), values.take()};
    gpu.name = rest_as_text(values);
    listener_.on_gpu(device, gpu);
  }

  void read_gpu_uuid(PackedValues values) {
    const auto device = static_cast<std::uint32_t>(values.take());
    listener_.on_gpu_uuid(device, rest_as_text(values));
  }

  static std::string rest_as_text(PackedValues values) {
    std::string text;
    while (!values.empty()) text += static_cast<char>(values.take());
    return text;
  }

  void read_counter_samples(PackedValues values) {
    for (CounterSample sample; !values.empty();) {
      sample.device = values.take();
      sample.start = values.take_time_step(sample.end);
      sample.end = sample.start + static_cast<Time>(values.take_below(kLongestOperation));
      for (std::uint64_t& count : sample.counts) count = values.take_below(kLongestOperation);
      listener_.on_counter_sample(sample);
    }
  }

  void read_clock_samples(PackedValues values) {
    for (ClockSample sample; !values.empty();) {
      sample.time = values.take_time_step(sample.time);
      for (std::uint64_t* value :
           {&sample.device, &sample.sm_mhz, &sample.memory_mhz, &sample.milliwatts, &sample.reasons})
        *value = values.take_below(UINT32_MAX);
      listener_.on_clock_sample(sample);
    }
  }

  std::uint64_t take_name(PackedValues& values) const {
    const std::uint64_t name = values.take();
    if (kind_of_name(name) == NameKind::kernel && name >> kNameKindBits >= texts_) throw DamagedBlock();
    return name;
  }

  void read_unfinished(PackedValues values) {
    StoredOperation operation{.name = take_name(values)};
    operation.correlation = static_cast<std::uint32_t>(values.take());
    operation.graph_node = values.take();
    operation.device = static_cast<std::uint32_t>(values.take());
    operation.stream = static_cast<std::uint32_t>(values.take());
    listener_.on_unfinished(operation);
  }

  void read_process_range(data_view bytes) {
    using Field = ProcessRangeField;
    std::map<Field, std::uint64_t> fields;
    for (pbf_message<Field> message(bytes); message.next();) {
      if (const Field field = message.tag(); field <= Field::step) {
        fields[field] = number_of<std::uint64_t>(message);
      } else {
        message.skip();
      }
    }
    const auto time = [&](Field field) {
      return static_cast<Time>(std::min<std::uint64_t>(fields[field], std::numeric_limits<Time>::max()));
    };
    if (fields[Field::text] >= texts_) throw DamagedBlock();
    listener_.on_process_range(
        {fields[Field::id], fields[Field::text], time(Field::start), time(Field::end), fields[Field::step]});
  }

  void read_stream(data_view bytes) {
    StoredOperation operation;
    std::map<StreamField, PackedValues> columns;
    for (pbf_message<StreamField> stream(bytes); stream.next();) {
      if (const StreamField field = stream.tag(); field == StreamField::device || field == StreamField::id) {
        (field == StreamField::id ? operation.stream : operation.device) = number_of(stream);
      } else if (field <= StreamField::shapes) {
        columns[field] = PackedValues(bytes_of(stream));
      } else {
        stream.skip();
      }
    }
    PackedValues names = columns[StreamField::name];
    PackedValues gaps = columns[StreamField::gap];
    PackedValues durations = columns[StreamField::duration];
    PackedValues correlations = columns[StreamField::correlation_step];
    PackedValues nodes = columns[StreamField::node_step];
    PackedValues positions = columns[StreamField::shape];
    const std::vector<Dimensions> shapes = read_shapes(columns[StreamField::shapes]);
    while (!names.empty()) {
      if (!shapes.empty()) operation.shape = shapes[positions.take_below(shapes.size())];
      operation.name = take_name(names);
      operation.start = gaps.take_time_step(operation.end);
      operation.end = operation.start + static_cast<Time>(durations.take_below(kLongestOperation));
      operation.correlation = static_cast<std::uint32_t>(correlations.take_step(operation.correlation));
      operation.graph_node = nodes.take_step(operation.graph_node);
      listener_.on_operation(operation);
    }
  }

  void read_graph(data_view bytes) {
    std::optional<std::uint32_t> graph;
    for (pbf_message<GraphField> message(bytes); message.next();) {
      if (message.tag() == GraphField::id) {
        graph = number_of(message);
      } else if (graph && message.tag() == GraphField::valid_until) {
        listener_.on_graph(*graph, number_of<Time>(message));
      } else if (graph && message.tag() == GraphField::node) {
        read_graph_node(*graph, PackedValues(bytes_of(message)));
      } else {
        message.skip();
      }
    }
  }

  void read_graph_node(std::uint32_t graph, PackedValues values) {
    const auto number = static_cast<std::uint32_t>(values.take());
    std::vector<std::uint64_t> texts;
    while (!values.empty()) texts.push_back(values.take_below(texts_));
    listener_.on_graph_node(graph, number, texts);
  }

  Listener& listener_;
  std::uint64_t texts_ = 0;
  std::uint64_t contexts_ = 0;
};

}  // namespace

// Only the letters count, so that a copy whose line ends were changed gets a message of its own.
bool is_recording(std::string_view head) { return head.starts_with({kMagic.data(), 5}); }

Header read_header(std::istream& file) {
  Header header;
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (file.gcount() >= static_cast<std::streamsize>(kMagic.size()) && header.magic != kMagic)
    throw HeaderError("its line ends were changed; copy the recording again as a binary file");
  if (!file) throw HeaderError("the recording is cut off in its header; the disk may have been full");
  if (header.version > kVersion) {
    throw HeaderError("this is recording format " + std::to_string(header.version) +
                      ", and this kernmark reads " + std::to_string(kVersion) + "; upgrade kernmark");
  }
  if (header.version == 0 || header.size < sizeof header || header.ending > Ending::stood_aside ||
      static_cast<std::uint64_t>(header.period_start) >= PackedValues::kLatestTime)
    throw HeaderError("the recording's header is damaged");
  return header;
}

std::optional<std::string> read_blocks(std::istream& file, const Header& header, Listener& listener) {
  const auto file_size = static_cast<std::uint64_t>(file.seekg(0, std::ios::end).tellg());
  file.seekg(sizeof header);
  BlockDecoder decoder(listener);
  std::string block;
  for (std::uint64_t offset = sizeof header; offset < header.size;
       offset += sizeof(BlockHeader) + block.size()) {
    const auto stop = [&](const char* how) {
      return std::string("the recording is ") + how + " at byte " + std::to_string(offset) + " of " +
             std::to_string(header.size) + "; only the part before is reported";
    };
    BlockHeader next{};
    if (!file.read(reinterpret_cast<char*>(&next), sizeof next) ||
        offset + sizeof next + next.size > file_size)
      return stop(file_size < header.size ? "cut off" : "damaged");
    block.resize(next.size);
    if (!file.read(block.data(), next.size) || block.empty() || crc32(block) != next.checksum)
      return stop("damaged");
    try {
      decoder.read(block);
    } catch (const protozero::exception&) {
      return stop("damaged");
    }
  }
  return std::nullopt;
}

}  // namespace kernmark::recording
