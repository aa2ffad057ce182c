#include "cli/dump_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "analysis/readers/older/upgrade.hpp"
#include "analysis/system/progress.hpp"
#include "analysis/trace/records.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/formats/recording_reader.hpp"

namespace kernmark::recording {
namespace {

// Times count from the period's start, or the process's for its first period. A text comes last on its line,
// since it may hold spaces.
class RecordPrinter : public Listener {
 public:
  explicit RecordPrinter(const Header& header)
      : start_(std::max(header.period_start, header.process_start & kNever)) {
    constexpr std::array kEndings{"none", "whole", "stood_aside"};
    print(
        "header format={} pid={} period={} start={} ending={} size={} dropped={} unwritten={} unfinished={}",
        header.version, header.process_id, header.period, start_,
        kEndings.at(static_cast<std::size_t>(header.ending)), header.size, header.dropped, header.unwritten,
        header.unfinished);
  }

  void on_text(std::string_view text) override {
    texts_.push_back(printable(text));
    print("text {} {}", texts_.size(), texts_.back());
  }
  void on_frame(std::span<const std::uint64_t> row) override {
    print("frame {} {}", ++frames_, fmt::join(row, ","));
  }
  void on_context(std::span<const std::uint64_t> row) override {
    print("context {} {}", ++contexts_, fmt::join(row, ","));
  }
  void on_node_table(std::string_view text) override { print("node_table {}", printable(text)); }
  void on_event(std::uint32_t thread, const StoredEvent& event) override {
    print("{} thread={} time={}{}", kEvents.at(static_cast<std::size_t>(event.event)), thread,
          event.time - start_, details_of(event));
  }
  void on_older_run(std::uint32_t thread, Time time, std::uint64_t number) override {
    print("mark thread={} time={} payload={} run", thread, time - start_, number);
  }
  void on_wait(std::uint32_t thread, Time start, Time end) override {
    print("wait thread={} time={} duration={}", thread, start - start_, end - start);
  }
  void on_host_call(std::uint32_t thread, Time start, Time end, std::uint64_t text) override {
    print("host_call thread={} time={} duration={} {}", thread, start - start_, end - start, texts_[text]);
  }
  void on_sample(const StoredSample& sample) override {
    print("sample thread={} time={} duration={} state={} texts={}", sample.thread, sample.time - start_,
          sample.duration, kHostStateNames.at(static_cast<std::size_t>(sample.state)),
          fmt::join(sample.texts, ","));
  }
  void on_blocked_call(std::uint32_t correlation) override {
    print("blocked_call correlation={}", correlation);
  }
  void on_operation(const StoredOperation& operation) override {
    print("operation time={} duration={} shape={} {}", operation.start - start_,
          operation.end - operation.start, fmt::join(operation.shape, ","), details_of(operation));
  }
  void on_unfinished(const StoredOperation& operation) override {
    print("unfinished {}", details_of(operation));
  }
  void on_graph(std::uint32_t graph, Time valid_until) override {
    print("graph id={} valid_until={}", graph, time_or_never(valid_until));
  }
  void on_graph_node(std::uint32_t graph, std::uint32_t number,
                     std::span<const std::uint64_t> texts) override {
    std::string names;
    for (const std::uint64_t text : texts) append_item(names, " > ", texts_[text]);
    print("graph_node graph={} number={} {}", graph, number, names);
  }
  void on_process_range(const StoredProcessRange& range) override {
    print("process_range id={} time={} end={} step={} {}", range.id, range.start - start_,
          time_or_never(range.end), range.step, texts_[range.text]);
  }
  void on_gpu(std::uint32_t device, const Gpu& gpu) override {
    print("gpu device={} capability={} multiprocessors={} clock_hz={} memory_bytes_per_second={} {}", device,
          gpu.capability, gpu.multiprocessors, gpu.clock_hz, gpu.memory_bytes_per_second,
          printable(gpu.name));
  }
  void on_gpu_uuid(std::uint32_t device, const std::string& uuid) override {
    print("gpu_uuid device={} {}", device, printable(uuid));
  }
  void on_counter_sample(const CounterSample& sample) override {
    print("counter_sample device={} time={} duration={} counts={}", sample.device, sample.start - start_,
          sample.end - sample.start, fmt::join(sample.counts, ","));
  }
  void on_clock_sample(const ClockSample& sample) override {
    print("clock_sample device={} time={} sm_mhz={} memory_mhz={} milliwatts={} reasons={:#x}", sample.device,
          sample.time - start_, sample.sm_mhz, sample.memory_mhz, sample.milliwatts, sample.reasons);
  }
  void on_unloaded_code() override { print("unloaded"); }
  void on_following_on() override { print("follows_on"); }
  void on_failure(std::string_view cause) override { print("failure {}", printable(cause)); }

 private:
  static constexpr std::array kEvents{"restart", "push",     "push",      "pop",           "mark",
                                      "call",    "call_end", "call_site", "declared_work", "wait_site"};

  template <class... Values>
  static void print(fmt::format_string<Values...> form, Values&&... values) {
    std::cout << fmt::format(form, std::forward<Values>(values)...) << '\n';
  }

  std::string time_or_never(Time time) const {
    return time == kNever ? "never" : std::to_string(time - start_);
  }

  std::string details_of(const StoredEvent& event) const {
    constexpr std::array kExpected{"unknown", "kernel", "graph"};
    std::string text = event.text ? " " + texts_[*event.text] : "";
    switch (event.event) {
      case Event::open_span:
        return fmt::format(" category={} payload={}{}", event.detail, event.value, text);
      case Event::close:
        return fmt::format(" inner_ranges={}", event.value);
      case Event::older_mark:
        return fmt::format(" payload={} {}", event.value, older::mark_name(event.detail));
      case Event::call_site:
      case Event::declared_work:
      case Event::wait_site:
        return fmt::format(" context={} run={}", event.detail, event.value);
      case Event::call:
        return fmt::format(" correlation={}{}", event.value, text);
      case Event::call_end:
        return fmt::format(" launched={}", kExpected.at(event.value));
      case Event::restart:
      case Event::open_application:
        break;
    }
    return text;
  }

  std::string details_of(const StoredOperation& operation) const {
    const std::uint64_t detail = operation.name >> kNameKindBits;
    const NameKind kind = kind_of_name(operation.name);
    return fmt::format("device={} stream={} correlation={} graph_node={} {}", operation.device,
                       operation.stream, operation.correlation, operation.graph_node,
                       kind == NameKind::kernel ? texts_[detail]
                       : kind == NameKind::copy ? copy_name(static_cast<int>(detail % kPageable))
                                                : std::string(kMemsetName));
  }

  const Time start_;
  std::vector<std::string> texts_;
  std::uint64_t frames_ = 0;
  std::uint64_t contexts_ = 0;
};

}  // namespace

}  // namespace kernmark::recording

namespace kernmark {

bool dump(const std::string& file) {
  using namespace recording;
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error(file + ": cannot be read: " + std::strerror(errno));
  std::string head(kMagic.size(), '\0');
  if (!stream.read(head.data(), std::ssize(head)) || !is_recording(head))
    throw std::runtime_error(file + ": this is no recording; name one .kmrec file");
  try {
    const Header header = read_header(stream.seekg(0));
    RecordPrinter printer(header);
    const std::optional<std::string> damage = read_blocks(stream, header, printer);
    if (!std::cout.flush()) throw std::runtime_error("standard output cannot be written");
    if (damage) warn(file + ": " + *damage);
    return !damage;
  } catch (const HeaderError& error) {
    throw std::runtime_error(file + ": " + error.what());
  }
}

}  // namespace kernmark
