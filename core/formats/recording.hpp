// The recording format, shared with its reader. docs/internals/recordings.md describes it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernmark::recording {

using Time = std::int64_t;

inline constexpr std::string_view kExtension = ".kmrec";
// Beside a trace of nsys, a file of this format holds what is no launch. Its variable has the files' stem.
inline constexpr std::string_view kSideExtension = ".kmhost";
inline constexpr const char* kSideStemVariable = "KERNMARK_SIDE_FILES";
// The line ends show a copy that was made in text mode.
inline constexpr std::array<char, 8> kMagic{'K', 'M', 'R', 'E', 'C', '\r', '\n', '\n'};
// Each format has added events, which an earlier reader would take for damage.
inline constexpr std::uint32_t kVersion = 3;

// Nearly five hours. A longer launch or call is damage, and a sum of such could overflow.
inline constexpr Time kLongestOperation = Time{1} << 44U;

enum class Ending : std::uint32_t { none, whole, stood_aside };

// Rewritten in place, which needs no room on a full disk.
struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint32_t version = kVersion;
  std::uint32_t process_id = 0;
  std::int64_t process_start = 0;  // tells apart processes with one id
  std::int64_t period_start = 0;
  std::uint32_t period = 0;
  Ending ending = Ending::none;
  std::uint64_t size = sizeof(Header);  // of the file up to its last whole block
  std::uint64_t dropped = 0;            // records that found no room in memory
  std::uint64_t unwritten = 0;          // and no room on disk
  std::uint64_t unfinished = 0;         // operations that had no times when recording ended
};
static_assert(sizeof(Header) == 72);

// Stands before each block, which is a protobuf message.
struct BlockHeader {
  std::uint32_t size;
  std::uint32_t checksum;
};

enum class BlockField : std::uint32_t {
  text = 1,
  node_table,
  thread,
  stream,
  graph,
  process_range,
  unloaded,
  // The period began at the moment when the one before it ended, so no launch was missed between them.
  follows_on,
  // A device's number and then its Gpu, as packed values. The bytes of its name come last.
  gpu,
  // An operation that has no times: its name, correlation, graph node, device and stream, as packed values.
  unfinished,
  // The error with which CUPTI has stopped.
  failure,
  // The next row of each kind, as packed values. See dictionary.hpp.
  frame,
  context,
  // For each: its thread, a time step, its duration, its HostState, and its three texts, which count from 1.
  samples,
  // A device's number, and the bytes of its UUID's text, as packed values.
  gpu_uuid,
  // For each: its device, a step from the end before to its start, its duration, and each Counter.
  counter_samples,
  // For each: a time step, and the other members of ClockSample.
  clock_samples
};
// CUPTI remembers a kernel's name by its address, also after its module is unloaded, and then gives that name
// to the next kernel there. So once a process has `unloaded` any code, `kernels` has the name that each
// launch call gave: pairs of a correlation step and a text.
// `waits` has the calls that synchronise: pairs of a time step to the start, and a duration.
// `host_calls` has other calls that took long: a time step to the start, a duration and a text.
// `blocked_call` is the correlation id of a launch call that waits, and keeps CUPTI from giving any record.
// Only formats 1 and 2 have `older_runs`: pairs of a time step and a number.
enum class ThreadField : std::uint32_t {
  id = 1,
  events,
  older_runs,
  kernels,
  waits,
  blocked_call,
  host_calls
};
// A range that any thread may end. It is written again, under the same id, when it has ended. One that has a
// `step` is that step, and not a range of the application.
enum class ProcessRangeField : std::uint32_t { id = 1, text, start, end, step };
// From `name` to `shape` these are columns, with an entry for each operation. A `shape` is a position in
// `shapes`, which has six numbers for each. Older recordings have neither.
enum class StreamField : std::uint32_t {
  device = 1,
  id,
  name,
  gap,
  duration,
  correlation_step,
  node_step,
  shape,
  shapes
};
// A kernel's grid, then its block. For a copy or a memset: 0, then the low and the high half of its size.
using Dimensions = std::array<std::uint32_t, 6>;
enum class GraphField : std::uint32_t { id = 1, valid_until, node };

// An event is its kind, the time since the one before, and the values named here.
enum class Event : std::uint8_t {
  restart,           // what the thread had open is closed, and opened again by the events that follow
  open_application,  // text
  open_span,         // text, category, payload
  close,             // how many ranges were opened after this one, and are still open
  older_mark,        // in formats 1 and 2 only: its kind, its payload
  call,              // correlation
  call_end,          // Expected
  call_site,         // of the call that follows: context, and a step from the last such event's run
  declared_work,     // of the span that was just opened: context, run
  wait_site,         // of the wait that follows: context, 0
};

constexpr bool has_context(Event event) { return event >= Event::call_site; }

// What a call has put on the GPU.
enum class Expected : std::uint8_t { unknown, kernel, graph };

// An operation's name is a number: the low bits say which kind, the others give a kernel's text or a copy's
// direction.
enum class NameKind : std::uint8_t { kernel, copy, memset };
inline constexpr unsigned kNameKindBits = 2;
// Added to the direction of a copy from or to pageable memory.
inline constexpr std::uint64_t kPageable = 256;
inline NameKind kind_of_name(std::uint64_t name) {
  return static_cast<NameKind>(name & ((1U << kNameKindBits) - 1));
}

}  // namespace kernmark::recording
