#include "analysis/readers/recording.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <fstream>

#include "analysis/readers/recorded_thread.hpp"
#include "analysis/readers/run_files.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/formats/definitions.hpp"
#include "core/formats/dictionary.hpp"
#include "core/map/kernel_name.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

using namespace recording;

bool is_host_to_host(std::uint64_t name) {
  return kind_of_name(name) == NameKind::copy && (name >> kNameKindBits) % kPageable == kHostToHost;
}

class RecordingReader : Listener {
 public:
  RecordingReader(const Header& header, ReadContext& context)
      : header_(header),
        context_(context),
        pool_(context.pool),
        process_(trace_.processes[header.process_id]) {}

  Trace read(std::istream& file) {
    if (auto damage = read_blocks(file, header_, *this)) trace_.gaps.push_back(std::move(*damage));
    for (auto& [id, thread] : threads_) {
      if (const auto& call = thread.open_call(); call && blocked_calls_.contains(call->correlation))
        add_blocked_launch(*call);
      thread.finish();
    }
    add_process_ranges();
    upgrade_.finish();
    process_.finish();
    name_gaps();
    trace_.maker = header_.version < 3 ? TraceMaker::older_recorder : TraceMaker::recorder;
    trace_.period = {
        {header_.process_id, header_.process_start}, header_.period, header_.period_start, follows_on_};
    return std::move(trace_);
  }

 private:
  struct ProcessRangeById : StoredProcessRange {
    std::uint64_t key() const { return id; }
  };

  void on_text(std::string_view text) override {
    trace_.note_shims_text(texts_.emplace_back(dictionary_.add_text(text)), pool_);
  }
  void on_frame(Row row) override {
    if (!dictionary_.add_frame(row)) throw DamagedBlock();
  }
  void on_context(Row row) override {
    const std::optional<Context> context = dictionary_.context_in(row);
    if (!context) throw DamagedBlock();
    trace_.add(*context);
  }
  void on_unloaded_code() override { trace_.may_have_stale_names = true; }
  void on_gpu(std::uint32_t device, const Gpu& gpu) override { process_.gpus[device] = gpu; }
  void on_gpu_uuid(std::uint32_t device, const std::string& uuid) override {
    process_.gpus[device].uuid = uuid;
  }
  void on_counter_sample(const CounterSample& sample) override { process_.counter_samples.add(sample); }
  void on_clock_sample(const ClockSample& sample) override { process_.clock_samples.push_back(sample); }
  void on_following_on() override { follows_on_ = true; }
  void on_process_range(const StoredProcessRange& range) override { process_ranges_.add({range}); }

  void on_node_table(std::string_view text) override {
    if (upgrade_.add_node_table(text)) return;
    if (auto table = node_table_in(text, pool_)) trace_.node_tables.insert(std::move(*table));
  }

  void on_event(std::uint32_t thread, const StoredEvent& event) override {
    const Text* text = nullptr;
    const OperationName* kernel = nullptr;
    if (event.text) {
      text = event.event == Event::open_application ? application_text(*event.text) : texts_[*event.text];
      if (event.event == Event::call) kernel = name_of(*event.text << kNameKindBits);
    }
    threads_.try_emplace(thread, thread, header_.period_start, trace_, process_, upgrade_)
        .first->second.read(event, text, kernel);
  }

  void on_older_run(std::uint32_t thread, Time time, std::uint64_t number) override {
    process_.add(HostEvent::instant(time, thread, EventKind::run_of_range, number));
  }

  void on_wait(std::uint32_t thread, Time start, Time end) override {
    process_.add(WaitingCall{start, end, thread});
  }

  void on_host_call(std::uint32_t thread, Time start, Time end, std::uint64_t text) override {
    process_.add(HostCall{start, end, texts_[text], thread});
  }

  void on_sample(const StoredSample& stored) override {
    const auto text = [&](std::size_t index) {
      return dictionary_.text(stored.texts.at(index)).value_or(nullptr);
    };
    process_.add(
        HostSample{stored.time, stored.duration, stored.thread, stored.state, text(0), text(1), text(2)});
  }

  void on_operation(const StoredOperation& stored) override {
    if (is_host_to_host(stored.name)) return;
    process_.add(Operation{stored.start, stored.end, name_of(stored.name), shape_of(stored.shape),
                           stored.graph_node, stored.correlation, stored.stream, stored.device});
  }

  void on_unfinished(const StoredOperation& stored) override {
    if (is_host_to_host(stored.name) || stored.correlation == 0) return;
    process_.add(Operation{kNever, kNever, name_of(stored.name), nullptr, stored.graph_node,
                           stored.correlation, stored.stream, stored.device});
  }

  void on_blocked_call(std::uint32_t correlation) override { blocked_calls_.insert(correlation); }

  // It has no record, but is labelled as any other launch is.
  void add_blocked_launch(const ApiCall& call) {
    if (call.correlation == 0) return;
    const OperationName* name = context_.names.intern({OperationKind::kernel, pool_.intern("a launch")});
    process_.add(Operation{kNever, kNever, name, nullptr, 0, call.correlation, call.thread, kNotQueued});
    is_held_up_ = true;
  }

  void on_failure(std::string_view cause) override {
    trace_.gaps.push_back("CUPTI stopped with " + valid_utf8(cause) + ", so later GPU work is missing");
  }

  const Shape* shape_of(const Dimensions& sizes) {
    if (sizes[0] == 0) return context_.shapes.intern({.bytes = std::uint64_t{sizes[2]} << 32U | sizes[1]});
    if (!context_.wants_shapes) return nullptr;
    return context_.shapes.intern({{sizes[0], sizes[1], sizes[2]}, {sizes[3], sizes[4], sizes[5]}});
  }

  void on_graph(std::uint32_t graph, Time valid_until) override {
    process_.captured_graphs[graph].valid_until = valid_until;
  }

  void on_graph_node(std::uint32_t graph, std::uint32_t number,
                     std::span<const std::uint64_t> texts) override {
    const Frame*& ranges = process_.captured_graphs[graph].application_ranges[number] = nullptr;
    for (const std::uint64_t text : texts) {
      if (depth_of(ranges) < kMaxScopeDepth)
        ranges = pool_.child(ranges, application_text(text), FrameKind::app_range);
    }
  }

  const Text* application_text(std::uint64_t number) {
    const Text* text = texts_[number];
    return view_of(text).find(" = ") == std::string_view::npos ? text
                                                               : pool_.intern(without_call_ids(text->view));
  }

  // A range is written when it starts and again when it has ended, and the last word counts.
  void add_process_ranges() {
    for (auto ranges = process_ranges_.read(); ranges.get();) {
      const StoredProcessRange range = *ranges.get();
      ranges.advance();
      const Text* text = application_text(range.text);
      if (!text || (ranges.get() && ranges.get()->id == range.id)) continue;
      process_.add(HostEvent{range.start, range.end, text, range.step, 0,
                             range.step != 0 ? EventKind::step : EventKind::process_range});
    }
  }

  const OperationName* name_of(std::uint64_t stored) {
    const OperationName*& name = names_[stored];
    if (name) return name;
    const std::uint64_t detail = stored >> kNameKindBits;
    if (kind_of_name(stored) == NameKind::kernel) {
      const Text* in_driver = texts_[detail];
      const std::string readable = in_driver ? demangle(std::string(in_driver->view)) : "[kernel]";
      return name = context_.names.intern({OperationKind::kernel, pool_.intern(readable), in_driver});
    }
    const std::string readable = kind_of_name(stored) == NameKind::copy
                                     ? copy_name(static_cast<int>(detail % kPageable))
                                     : std::string(kMemsetName);
    return name = context_.names.intern(
               {OperationKind::transfer, pool_.intern(readable), nullptr, detail >= kPageable});
  }

  void name_gaps() {
    std::vector<std::string>& gaps = trace_.gaps;
    if (is_held_up_)
      gaps.emplace_back("a launch call that waits has kept CUPTI from giving its last records");
    if (header_.ending == Ending::none)
      gaps.emplace_back("this period has not ended: the process still runs, has crashed, or was killed");
    if (header_.ending == Ending::stood_aside)
      gaps.emplace_back("another profiler took over during this period");
    if (header_.dropped > 0)
      gaps.push_back("the recorder fell behind, and dropped " + counted(header_.dropped, "record"));
    if (header_.unwritten > 0)
      gaps.push_back(counted(header_.unwritten, "record") +
                     " could not be written; the disk may have been full");
    std::uint64_t calls_with_shared_ids = 0;
    for (const auto& [id, thread] : threads_) calls_with_shared_ids += thread.calls_with_shared_ids();
    if (calls_with_shared_ids > 0)
      gaps.push_back("CUPTI gave " + counted(calls_with_shared_ids, "call") +
                     " the id of another, so their launches have no label; record again with this release");
    // A few can be in flight as a period begins.
    if (const auto& all = process_.overview();
        gaps.empty() && 2 * all.operations_without_call > all.operations)
      gaps.push_back("CUPTI did not report the calls of " + counted(all.operations_without_call, "launch") +
                     ", so they have no label");
    if (const std::uint64_t missing =
            std::max(header_.unfinished,
                     process_.overview().unfinished_operations + process_.overview().calls_without_work)) {
      gaps.push_back("the GPU time of " + counted(missing, "launch") + " is missing" +
                     (gaps.empty()
                          ? ": the GPU had not finished; synchronise before the period or the process ends"
                          : ""));
    }
  }

  const Header header_;
  ReadContext& context_;
  TextPool& pool_;
  Trace trace_;
  ProcessTrace& process_;
  DictionaryReader dictionary_{pool_};
  older::Upgrade upgrade_{trace_, pool_};
  bool follows_on_ = false;
  std::set<std::uint32_t> blocked_calls_;
  bool is_held_up_ = false;
  std::vector<const Text*> texts_;
  boost::unordered_flat_map<std::uint64_t, const OperationName*> names_;
  std::map<std::uint32_t, RecordedThread> threads_;
  SortedRecords<ProcessRangeById> process_ranges_;
};

Trace read_any_recording(std::istream& file, ReadContext& context) {
  try {
    return RecordingReader(read_header(file), context).read(file);
  } catch (const HeaderError& error) {
    throw TraceError(error.what());
  }
}

// A mark can only be late, so of the two around a sample, the one with the smaller offset is nearer the
// truth. Samples far from any are from while nsys was not collecting.
void add_on_own_clock(const SortedRecords<HostSample>& samples, ProcessTrace& process) {
  constexpr Time kFarthestMark = 1'000'000'000;
  const std::map<Time, Time>& offsets = process.side_clock_offsets;
  for (auto cursor = samples.read(); cursor.get(); cursor.advance()) {
    HostSample sample = *cursor.get();
    const auto after = offsets.lower_bound(sample.time);
    Time offset = kNever;
    if (after != offsets.end() && after->first - sample.time < kFarthestMark) offset = after->second;
    if (after != offsets.begin() && std::prev(after)->first > sample.time - kFarthestMark)
      offset = std::min(offset, std::prev(after)->second);
    if (offset != kNever && !__builtin_add_overflow(sample.time, offset, &sample.time)) process.add(sample);
  }
}

}  // namespace

Trace read_recording(std::istream& file, ReadContext& context) {
  Trace trace = read_any_recording(file, context);
  if (trace.processes.begin()->second.overview().operations == 0) trace.processes.clear();
  return trace;
}

Trace read_gpu_samples(const std::filesystem::path& file) {
  TextPool unused;
  ReadContext context{unused};
  std::ifstream stream(file, std::ios::binary);
  return read_any_recording(stream, context);
}

void add_side_files(const std::filesystem::path& file, Trace& trace, ReadContext& context) {
  for (const std::filesystem::path side : side_files_of(file)) {
    try {
      std::ifstream stream(side, std::ios::binary);
      const Trace beside = read_any_recording(stream, context);
      const auto& [id, sampled] = *beside.processes.begin();
      for (auto& [global_id, process] : trace.processes) {
        if ((global_id & 0xFFFFFFU) == id) add_on_own_clock(sampled.samples(), process);
      }
    } catch (const TraceError& error) {
      trace.gaps.push_back(side.filename().string() + ": " + error.what() +
                           "; the host's samples are left out");
    }
  }
}

}  // namespace kernmark
