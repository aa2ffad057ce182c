// What a profiler recorded, whichever it was. Times are nanoseconds on the trace's own clock.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/formats/marks.hpp"
#include "core/formats/node_id.hpp"
#include "core/formats/node_table.hpp"

namespace kernmark {

using Time = std::int64_t;
// The end of what was left open.
inline constexpr Time kNever = std::numeric_limits<Time>::max();

class TraceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class OperationKind : std::uint8_t { kernel, transfer, whole_graph };

struct OperationName {
  OperationKind kind;
  const Text* readable;
  const Text* in_driver = nullptr;  // of a kernel, where the trace has it

  // The name to look up in a map.
  std::string most_exact() const { return std::string(view_of(in_driver ? in_driver : readable)); }
};

// A kernel, copy or fill on the GPU.
struct Operation {
  Time start;
  Time end;
  std::uint64_t graph_node;   // see node_id.hpp; 0 outside graphs
  std::uint32_t correlation;  // with the call that launched it; 0 if there is none
  std::uint32_t name;         // an index into Trace::names
  std::uint32_t stream;
  std::uint32_t device;
};

struct ApiCall {
  Time start;
  Time end;
  std::uint32_t correlation;
  std::uint32_t thread;
};

// The first five equal Level.
enum class EventKind : std::uint8_t {
  program = 1,
  phase,
  scope,
  buffer,
  kernel,
  application_range,
  launch_mark,
  graph_mark,
  flops_mark,
  bytes_mark,
  run_mark
};

// An NVTX range, or one of kernmark's marks.
struct HostEvent {
  Time start;
  Time end;
  const Text* text;
  std::uint64_t payload;
  std::uint32_t thread;
  EventKind kind;
};

// A graph node was made, or copied from `original`.
struct NodeEvent {
  Time time;
  std::uint64_t node;
  std::uint64_t original;
  std::uint32_t thread;
};

// What node events would tell of an executable graph, where the profiler has worked it out.
struct CapturedGraph {
  std::unordered_map<std::uint32_t, const Scope*> application_ranges;  // by node number
  Time valid_until = kNever;
};

struct ProcessTrace {
  std::vector<Operation> operations;
  std::vector<ApiCall> calls;
  std::vector<HostEvent> events;
  // Start/end ranges, which hold for all threads.
  std::vector<HostEvent> process_ranges;
  std::vector<NodeEvent> node_events;
  std::vector<Time> graph_updates;
  std::unordered_map<std::uint32_t, CapturedGraph> captured_graphs;
};

struct Trace {
  std::vector<OperationName> names;
  std::unordered_map<std::uint64_t, NodeTable> node_tables;
  std::map<std::uint64_t, ProcessTrace> processes;  // by process id
  // For one period of a recording: the same in all periods of one process.
  std::optional<std::pair<std::uint32_t, Time>> recorded_process;
  // The process is known to have unloaded code, so any number of graph nodes may have an earlier kernel's
  // name.
  bool may_have_stale_names = false;
  // What the trace is known to lack, in words for the user.
  std::vector<std::string> gaps;
};

// The name of a copy, by CUPTI's number for its direction; and of a fill.
std::string copy_name(int direction);
inline constexpr std::string_view kFillName = "[memset]";
// CUPTI records a copy between two host buffers too, although the GPU takes no part in it.
inline constexpr int kHostToHost = 9;

// The name of an application's range, without the numbers that PyTorch's emit_nvtx gives each single call.
std::string without_call_ids(std::string_view range);

// What an event in kernmark's own domain is, if this version knows.
std::optional<EventKind> kind_of_range(std::int64_t category);
std::optional<EventKind> kind_of_mark(std::string_view text);
EventKind kind_of_mark(Mark mark);

}  // namespace kernmark
