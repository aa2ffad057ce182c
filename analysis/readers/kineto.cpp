#include "analysis/readers/kineto.hpp"

#include <zlib.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstring>

#include "analysis/readers/kineto_stacks.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/formats/recording.hpp"

namespace kernmark {
namespace {

using kineto::Span;
using kineto::SpanKind;
using kineto::TraceEvent;

using recording::kLongestOperation;

// zlib passes a plain file through.
using PackedFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;
PackedFile open_packed(const std::filesystem::path& file) { return {gzopen(file.c_str(), "rbe"), gzclose}; }

class KinetoReader {
 public:
  explicit KinetoReader(ReadContext& context) : context_(context), pool_(context.pool), spans_(pool_) {}

  Trace read(const kineto::Bytes& bytes) {
    const kineto::Facts facts = kineto::read_json(bytes, [this](const TraceEvent& event) { add(event); });
    trace_.maker = TraceMaker::torch_profiler;
    trace_.note_untimed(untimed_);
    if (operations_.size() == 0) return std::move(trace_);
    const auto id = static_cast<std::uint32_t>(process_.value_or(0) & 0xFFFFFF);
    ProcessTrace& process = trace_.processes[id];
    for (const auto& [device, gpu] : facts.gpus) (process.gpus[device] = gpu).name = valid_utf8(gpu.name);
    trace_.notes[id].rank = facts.rank;
    spans_.node_makers.finish();
    add_host(process, trace_.notes[id], facts.base_time);
    add_operations(process, facts.base_time);
    const auto first = spans_.sorted.read();
    process.finish(first.get() ? facts.base_time + first.get()->start - 1 : kNever);
    return std::move(trace_);
  }

 private:
  struct ByCall : Operation {
    auto key() const { return std::tuple(correlation, start); }
  };

  void add(const TraceEvent& event) {
    const std::string_view category = event.category;
    const bool is_kernel = category == "kernel" || category == "Kernel";
    if (is_kernel || category == "gpu_memcpy" || category == "gpu_memset" || category == "Memcpy" ||
        category == "Memset")
      return add_operation(event, is_kernel);
    if (category == "cuda_runtime" && process_.value_or(event.process) != event.process)
      throw TraceError(
          "it has the CUDA calls of several processes, whose ids clash; give each rank's own file");
    if (category == "cuda_runtime" || category == "Runtime") process_ = event.process;
    spans_.add(event);
  }

  // A copy is named as in "Memcpy HtoD (Pageable -> Device)".
  const OperationName* name_of(const TraceEvent& event, bool is_kernel) {
    const auto [known, is_new] = names_.try_emplace(event.name);
    if (!is_new) return known->second;
    const std::string name = valid_utf8(event.name);
    if (is_kernel)
      return known->second = context_.names.intern(
                 {OperationKind::kernel, pool_.intern(name.empty() ? "[kernel]" : name)});
    const std::string readable = name.starts_with("Memcpy")
                                     ? "[memcpy" + name.substr(6, name.find(" (") - 6) + "]"
                                     : std::string(kMemsetName);
    return known->second = context_.names.intern({OperationKind::transfer, pool_.intern(readable), nullptr,
                                                  name.find("Pageable") != std::string::npos});
  }

  const Shape* shape_of(const TraceEvent& event) {
    if (const std::int64_t bytes = event.numbers[TraceEvent::bytes].value_or(0); bytes > 0)
      return context_.shapes.intern({.bytes = static_cast<std::uint64_t>(bytes)});
    Shape shape{};
    for (const auto& [list, sizes] :
         {std::pair(TraceEvent::grid, &shape.grid), std::pair(TraceEvent::block, &shape.block)}) {
      if (!context_.wants_shapes || event.lists.at(list).size() != sizes->size()) return nullptr;
      std::ranges::transform(event.lists.at(list), sizes->begin(), [](const TraceEvent::List& size) {
        return size.numbers.empty() ? 0 : static_cast<std::uint32_t>(size.numbers[0]);
      });
    }
    return context_.shapes.intern(shape);
  }

  void add_operation(const TraceEvent& event, bool is_kernel) {
    if (event.start.value_or(0) == 0 || event.duration.value_or(kLongestOperation) >= kLongestOperation) {
      ++untimed_;
      return;
    }
    const OperationName* name = name_of(event, is_kernel);
    if (name->readable->view == host_to_host_) return;
    const auto number = [&](TraceEvent::Number which, std::int64_t otherwise) {
      return static_cast<std::uint32_t>(event.numbers.at(which).value_or(otherwise));
    };
    const std::uint32_t correlation = number(TraceEvent::correlation, 0);
    operations_.add(
        {{event.start.value_or(0), event.start.value_or(0) + event.duration.value_or(0), name,
          shape_of(event), static_cast<std::uint64_t>(event.numbers[TraceEvent::graph_node].value_or(0)),
          correlation, number(TraceEvent::stream, event.thread), number(TraceEvent::device, event.process)}});
    if (correlation != 0) calls_with_work_.insert(correlation);
    if (name->readable->view == "[memcpy HtoD]") copies_from_host_.insert(correlation);
  }

  void add_host(ProcessTrace& process, ProcessNotes& notes, Time base_time) {
    kineto::Stacks stacks(spans_, process, pool_);
    for (auto spans = spans_.sorted.read(); const Span* span = spans.get(); spans.advance()) {
      const Time start = base_time + span->start;
      const Time end = base_time + std::min(span->end, span->start + kLongestOperation);
      const auto correlation = static_cast<std::uint32_t>(span->number);
      if (span->kind == SpanKind::step) {
        process.add(
            HostEvent{start, end, nullptr, static_cast<std::uint64_t>(span->number), 0, EventKind::step});
        notes.step_ender = StepEnder::profiler;
      } else if (span->kind == SpanKind::range) {
        process.add(HostEvent{start, end, span->text, 0, span->thread, EventKind::application_range});
      } else if (span->kind == SpanKind::waiting_call) {
        process.add(WaitingCall{start, end, span->thread});
      } else if (span->is_call() && span->text) {
        process.add(HostCall{start, end, span->text, span->thread});
      } else if (!span->is_call()) {
        stacks.enter(*span, base_time);
      } else if (calls_with_work_.erase(correlation) > 0) {
        if (span->kind == SpanKind::graph_call) replays_.insert(correlation);
        process.add(ApiCall{start, end, correlation, span->thread},
                    {.context = stacks.context_of(*span, copies_from_host_.contains(correlation))});
      }
    }
    stacks.finish(trace_);
  }

  // Most releases give a graph's nodes no ids, so they are numbered in the order of their starts.
  void add_operations(ProcessTrace& process, Time base_time) {
    constexpr std::uint64_t kFirstNode = std::uint64_t{1} << 32U;
    std::uint64_t last_call = 0;
    std::uint64_t next_node = 0;
    for (auto operations = operations_.read(); operations.get(); operations.advance()) {
      Operation operation = *operations.get();
      operation.start += base_time;
      operation.end += base_time;
      if (std::exchange(last_call, operation.correlation) != operation.correlation) next_node = kFirstNode;
      if (operation.graph_node == 0 && replays_.contains(static_cast<std::uint32_t>(operation.correlation)))
        operation.graph_node = next_node++;
      process.add(operation);
    }
  }

  const std::string host_to_host_ = copy_name(kHostToHost);
  ReadContext& context_;
  TextPool& pool_;
  Trace trace_;
  kineto::Spans spans_;
  SortedRecords<ByCall> operations_;
  std::optional<std::int64_t> process_;
  std::uint64_t untimed_ = 0;
  boost::unordered_flat_map<std::string, const OperationName*> names_;
  // By correlation id.
  boost::unordered_flat_set<std::uint32_t> calls_with_work_;
  boost::unordered_flat_set<std::uint32_t> copies_from_host_;
  boost::unordered_flat_set<std::uint32_t> replays_;
};

}  // namespace

std::string unpacked_head_of(const std::filesystem::path& file, std::size_t size) {
  std::string head(size, '\0');
  const PackedFile packed = open_packed(file);
  head.resize(packed ? gzfread(head.data(), 1, size, packed.get()) : 0);
  return head;
}

Trace read_kineto(const kineto::Bytes& bytes, ReadContext& context) {
  return KinetoReader(context).read(bytes);
}

Trace read_kineto_file(const std::filesystem::path& file, ReadContext& context) {
  const PackedFile packed = open_packed(file);
  if (!packed) throw TraceError(std::string("cannot be read: ") + std::strerror(errno));
  gzbuffer(packed.get(), 1 << 17);
  Progress progress("reading " + file.filename().string(), std::filesystem::file_size(file));
  z_off_t reached = 0;
  const auto unpack = [&](std::span<char> buffer) {
    const std::size_t size = gzfread(buffer.data(), 1, buffer.size(), packed.get());
    int error = Z_OK;
    const char* cause = gzerror(packed.get(), &error);
    if (error == Z_BUF_ERROR)
      throw TraceError("the gzip file is cut off; the disk may have been full, or the copy was interrupted");
    if (error != Z_OK) throw TraceError(std::string("cannot be unpacked: ") + cause);
    const z_off_t offset = gzoffset(packed.get());
    progress.step(static_cast<std::uint64_t>(offset - std::exchange(reached, offset)));
    return size;
  };
  return read_kineto(unpack, context);
}

}  // namespace kernmark
