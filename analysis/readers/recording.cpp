#include "analysis/readers/recording.hpp"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_message.hpp>

#include "analysis/readers/recorded_thread.hpp"
#include "core/base/checksum.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/map/kernel_name.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

using namespace recording;
using protozero::data_view;
using protozero::pbf_message;

constexpr std::string_view kMagicLetters{kMagic.data(), 5};
// Nearly five hours. Longer ones are damage, and their sum could overflow.
constexpr std::uint64_t kLongestOperation = std::uint64_t{1} << 44U;

constexpr std::uint64_t kHostToHostCopy =
    kHostToHost << kNameKindBits | static_cast<unsigned>(NameKind::copy);

std::string_view text_in(data_view bytes) { return {bytes.data(), bytes.size()}; }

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

Header read_header(std::istream& file) {
  Header header;
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (file.gcount() >= static_cast<std::streamsize>(kMagic.size()) && header.magic != kMagic)
    throw TraceError("its line ends were changed; copy the recording again as a binary file");
  if (!file) throw TraceError("the recording is cut off in its header; the disk may have been full");
  if (header.version > kVersion) {
    throw TraceError("this is recording format " + std::to_string(header.version) +
                     ", and this kernmark reads " + std::to_string(kVersion) + "; upgrade kernmark");
  }
  if (header.version == 0 || header.size < sizeof header || header.ending > Ending::stood_aside ||
      static_cast<std::uint64_t>(header.period_start) >= PackedValues::kLatestTime)
    throw TraceError("the recording's header is damaged");
  return header;
}

class RecordingReader {
 public:
  RecordingReader(std::istream& file, TextPool& pool)
      : file_(file),
        pool_(pool),
        header_(read_header(file)),
        process_(trace_.processes[header_.process_id]) {}

  Trace read() {
    read_blocks();
    correct_kernel_names();
    name_gaps();
    for (const auto& [id, range] : process_ranges_) process_.process_ranges.push_back(range);
    for (auto* events : {&process_.events, &process_.process_ranges}) remove_call_ids(*events);
    trace_.recorded_process = {header_.process_id, header_.process_start};
    if (process_.operations.empty()) trace_.processes.clear();
    return std::move(trace_);
  }

 private:
  void read_blocks() {
    const auto file_size = static_cast<std::uint64_t>(file_.seekg(0, std::ios::end).tellg());
    file_.seekg(sizeof header_);
    std::string block;
    for (std::uint64_t offset = sizeof header_; offset < header_.size;
         offset += sizeof(BlockHeader) + block.size()) {
      const auto stop = [&](const char* how) {
        trace_.gaps.push_back(std::string("the recording is ") + how + " at byte " + std::to_string(offset) +
                              " of " + std::to_string(header_.size) + "; only the part before is reported");
      };
      BlockHeader frame{};
      if (!file_.read(reinterpret_cast<char*>(&frame), sizeof frame) ||
          offset + sizeof frame + frame.size > file_size)
        return stop(file_size < header_.size ? "cut off" : "damaged");
      block.resize(frame.size);
      if (!file_.read(block.data(), frame.size) || block.empty() || crc32(block) != frame.checksum)
        return stop("damaged");
      try {
        read_block(block);
      } catch (const protozero::exception&) {
        return stop("damaged");
      }
    }
  }

  void read_block(const std::string& bytes) {
    for (pbf_message<BlockField> block(bytes); block.next();) {
      switch (block.tag()) {
        case BlockField::text:
          texts_.push_back(pool_.intern(valid_utf8(text_in(bytes_of(block)))));
          break;
        case BlockField::node_table:
          if (auto table = decode_node_table(text_in(bytes_of(block)), pool_))
            trace_.node_tables.insert(std::move(*table));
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
        case BlockField::unloaded:
          trace_.may_have_stale_names = true;
          block.skip();
          break;
        default:
          block.skip();
      }
    }
  }

  void read_thread(data_view bytes) {
    std::uint32_t id = 0;
    for (pbf_message<ThreadField> thread(bytes); thread.next();) {
      if (thread.tag() == ThreadField::id) {
        id = number_of(thread);
      } else if (thread.tag() == ThreadField::events) {
        threads_.try_emplace(id, id, header_.period_start, process_)
            .first->second.read(PackedValues(bytes_of(thread)), texts_, promised_);
      } else if (thread.tag() == ThreadField::runs) {
        read_run_marks(id, PackedValues(bytes_of(thread)));
      } else if (thread.tag() == ThreadField::kernels) {
        read_launched_kernels(PackedValues(bytes_of(thread)));
      } else {
        thread.skip();
      }
    }
  }

  void read_run_marks(std::uint32_t thread, PackedValues values) {
    for (Time time = 0; !values.empty();) {
      time = values.take_time_step(time);
      process_.events.push_back({time, time, nullptr, values.take(), thread, EventKind::run_mark});
    }
  }

  void read_launched_kernels(PackedValues values) {
    for (std::uint64_t correlation = 0; !values.empty();) {
      correlation = values.take_step(correlation);
      const std::uint32_t name = index_of_name(values.take_below(texts_.size()) << kNameKindBits);
      launched_kernels_[static_cast<std::uint32_t>(correlation)] = name;
    }
  }

  void correct_kernel_names() {
    if (launched_kernels_.empty()) return;
    for (Operation& operation : process_.operations) {
      if (operation.graph_node != 0 || trace_.names[operation.name].kind != OperationKind::kernel) continue;
      if (const auto launched = launched_kernels_.find(operation.correlation);
          launched != launched_kernels_.end())
        operation.name = launched->second;
    }
  }

  void read_process_range(data_view bytes) {
    std::map<ProcessRangeField, std::uint64_t> fields;
    for (pbf_message<ProcessRangeField> message(bytes); message.next();) {
      if (const ProcessRangeField field = message.tag(); field <= ProcessRangeField::end) {
        fields[field] = number_of<std::uint64_t>(message);
      } else {
        message.skip();
      }
    }
    const auto time = [&](ProcessRangeField field) {
      return static_cast<Time>(std::min<std::uint64_t>(fields[field], kNever));
    };
    if (fields[ProcessRangeField::text] >= texts_.size()) throw DamagedBlock();
    if (const Text* text = texts_[fields[ProcessRangeField::text]]) {
      process_ranges_[fields[ProcessRangeField::id]] = {
          time(ProcessRangeField::start), time(ProcessRangeField::end), text, 0, 0,
          EventKind::application_range};
    }
  }

  void remove_call_ids(std::vector<HostEvent>& events) {
    for (HostEvent& event : events) {
      if (event.kind == EventKind::application_range &&
          event.text->view.find(" = ") != std::string_view::npos)
        event.text = pool_.intern(without_call_ids(event.text->view));
    }
  }

  void read_stream(data_view bytes) {
    Operation operation{};
    std::map<StreamField, PackedValues> columns;
    for (pbf_message<StreamField> stream(bytes); stream.next();) {
      if (stream.tag() == StreamField::device || stream.tag() == StreamField::id) {
        (stream.tag() == StreamField::id ? operation.stream : operation.device) = number_of(stream);
      } else if (stream.tag() <= StreamField::node_step) {
        const StreamField column = stream.tag();
        columns[column] = PackedValues(bytes_of(stream));
      } else {
        stream.skip();
      }
    }
    PackedValues names = columns[StreamField::name];
    PackedValues gaps = columns[StreamField::gap];
    PackedValues durations = columns[StreamField::duration];
    PackedValues correlations = columns[StreamField::correlation_step];
    PackedValues nodes = columns[StreamField::node_step];
    while (!names.empty()) {
      const std::uint64_t name = names.take();
      operation.name = index_of_name(name);
      operation.start = gaps.take_time_step(operation.end);
      operation.end = operation.start + static_cast<Time>(durations.take_below(kLongestOperation));
      operation.correlation = static_cast<std::uint32_t>(correlations.take_step(operation.correlation));
      operation.graph_node = nodes.take_step(operation.graph_node);
      if (name != kHostToHostCopy) process_.operations.push_back(operation);
    }
  }

  std::uint32_t index_of_name(std::uint64_t name) {
    if (const auto known = name_indices_.find(name); known != name_indices_.end()) return known->second;
    const std::uint64_t detail = name >> kNameKindBits;
    const auto kind = static_cast<NameKind>(name & ((1U << kNameKindBits) - 1));
    if (kind == NameKind::kernel) {
      if (detail >= texts_.size()) throw DamagedBlock();
      const Text* in_driver = texts_[detail];
      trace_.names.push_back({OperationKind::kernel,
                              pool_.intern(in_driver ? demangle(std::string(in_driver->view)) : "[kernel]"),
                              in_driver});
    } else {
      trace_.names.push_back(
          {OperationKind::transfer, pool_.intern(kind == NameKind::copy ? copy_name(static_cast<int>(detail))
                                                                        : std::string(kFillName))});
    }
    return name_indices_[name] = static_cast<std::uint32_t>(trace_.names.size() - 1);
  }

  void read_graph(data_view bytes) {
    CapturedGraph* graph = nullptr;
    for (pbf_message<GraphField> message(bytes); message.next();) {
      if (message.tag() == GraphField::id) {
        graph = &process_.captured_graphs[number_of(message)];
      } else if (graph && message.tag() == GraphField::valid_until) {
        graph->valid_until = number_of<Time>(message);
      } else if (graph && message.tag() == GraphField::node) {
        PackedValues values(bytes_of(message));
        const Scope*& ranges = graph->application_ranges[static_cast<std::uint32_t>(values.take())] = nullptr;
        while (!values.empty() && depth_of(ranges) < kMaxScopeDepth)
          ranges = pool_.child(ranges, texts_[values.take_below(texts_.size())]);
      } else {
        message.skip();
      }
    }
  }

  std::uint64_t count_launches_without_work() const {
    std::vector<std::uint32_t> done;
    for (const Operation& operation : process_.operations) {
      if (done.empty() || done.back() != operation.correlation) done.push_back(operation.correlation);
    }
    std::sort(done.begin(), done.end());
    return static_cast<std::uint64_t>(std::ranges::count_if(promised_, [&](const PromisedWork& work) {
      if (std::binary_search(done.begin(), done.end(), work.correlation)) return false;
      if (!work.node_table) return true;
      const auto table = trace_.node_tables.find(*work.node_table);
      return table != trace_.node_tables.end() &&
             std::ranges::count(table->second, NodeKind::kernel, &NodeLabel::kind) > 0;
    }));
  }

  void name_gaps() {
    std::vector<std::string>& gaps = trace_.gaps;
    if (header_.ending == Ending::none)
      gaps.emplace_back("this period has not ended: the process still runs, or was killed");
    if (header_.ending == Ending::stood_aside)
      gaps.emplace_back("another profiler took over during this period");
    if (header_.dropped > 0)
      gaps.push_back("the recorder fell behind, and dropped " + counted(header_.dropped, "record"));
    if (header_.unwritten > 0)
      gaps.push_back(counted(header_.unwritten, "record") +
                     " could not be written; the disk may have been full");
    if (const std::uint64_t missing = std::max(header_.unfinished, count_launches_without_work())) {
      gaps.push_back("the GPU time of " + counted(missing, "launch") + " is missing" +
                     (gaps.empty()
                          ? ": the GPU had not finished; synchronise before the period or the process ends"
                          : ""));
    }
  }

  std::istream& file_;
  TextPool& pool_;
  const Header header_;
  Trace trace_;
  ProcessTrace& process_;
  std::vector<const Text*> texts_;
  std::unordered_map<std::uint64_t, std::uint32_t> name_indices_;
  std::unordered_map<std::uint32_t, std::uint32_t> launched_kernels_;  // names, by correlation
  std::map<std::uint32_t, RecordedThread> threads_;
  std::map<std::uint64_t, HostEvent> process_ranges_;
  std::vector<PromisedWork> promised_;
};

}  // namespace

bool is_recording(std::string_view head) { return head.starts_with(kMagicLetters); }

Trace read_recording(std::istream& file, TextPool& pool) { return RecordingReader(file, pool).read(); }

}  // namespace kernmark
