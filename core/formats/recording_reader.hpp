// Decodes what recording_writer.hpp encodes. An event gives a text or a context by its number, which is
// checked to be that of an earlier one.
#pragma once

#include <istream>
#include <optional>
#include <protozero/exception.hpp>
#include <span>
#include <stdexcept>
#include <string>

#include "core/formats/gpu.hpp"
#include "core/formats/gpu_samples.hpp"
#include "core/formats/host_sample.hpp"
#include "core/formats/recording.hpp"

namespace kernmark::recording {

// Says what is wrong with a recording's header, and what to do.
class HeaderError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown, like protozero's exceptions, for a block that the recorder cannot have written.
struct DamagedBlock : protozero::exception {};

// Event says which of the values each kind has.
struct StoredEvent {
  Event event;
  Time time;
  std::optional<std::uint64_t> text;  // of a call: the kernel that it named, if that was noted
  std::uint64_t detail = 0;           // a category, a context's number, or the kind of an older mark
  std::uint64_t value = 0;
};

struct StoredOperation {
  std::uint64_t name = 0;  // see NameKind
  Time start = 0;
  Time end = 0;
  std::uint64_t graph_node = 0;
  std::uint32_t correlation = 0;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  Dimensions shape{};
};

struct StoredSample {
  Time time = 0;
  Time duration = 0;
  std::uint32_t thread = 0;
  HostState state = HostState::running;
  std::array<std::uint64_t, 3> texts{};  // as in HostSample; they count from 1
};

struct StoredProcessRange {
  std::uint64_t id;
  std::uint64_t text;
  Time start;
  Time end;
  std::uint64_t step;
};

// Is told a recording's content, in the file's order. Its functions may throw DamagedBlock.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void on_text(std::string_view text) = 0;
  virtual void on_frame(std::span<const std::uint64_t> row) = 0;
  virtual void on_context(std::span<const std::uint64_t> row) = 0;
  virtual void on_node_table(std::string_view text) = 0;
  virtual void on_event(std::uint32_t thread, const StoredEvent& event) = 0;
  virtual void on_older_run(std::uint32_t thread, Time time, std::uint64_t number) = 0;
  virtual void on_wait(std::uint32_t thread, Time start, Time end) = 0;
  virtual void on_host_call(std::uint32_t thread, Time start, Time end, std::uint64_t text) = 0;
  virtual void on_sample(const StoredSample& sample) = 0;
  virtual void on_blocked_call(std::uint32_t correlation) = 0;
  virtual void on_operation(const StoredOperation& operation) = 0;
  virtual void on_graph(std::uint32_t graph, Time valid_until) = 0;
  virtual void on_graph_node(std::uint32_t graph, std::uint32_t number,
                             std::span<const std::uint64_t> texts) = 0;
  virtual void on_process_range(const StoredProcessRange& range) = 0;
  virtual void on_gpu(std::uint32_t device, const Gpu& gpu) = 0;
  virtual void on_gpu_uuid(std::uint32_t device, const std::string& uuid) = 0;
  virtual void on_counter_sample(const CounterSample& sample) = 0;
  virtual void on_clock_sample(const ClockSample& sample) = 0;
  virtual void on_unloaded_code() = 0;
  virtual void on_following_on() = 0;
  // It has no times.
  virtual void on_unfinished(const StoredOperation& operation) = 0;
  virtual void on_failure(std::string_view cause) = 0;
};

bool is_recording(std::string_view head);

// Throws HeaderError.
Header read_header(std::istream& file);

// Reads up to the last whole block. If that is not the end, the result says so, in words for the user.
std::optional<std::string> read_blocks(std::istream& file, const Header& header, Listener& listener);

}  // namespace kernmark::recording
