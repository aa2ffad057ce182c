// What a profiler records, whichever it is. Times are nanoseconds on the trace's own clock.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <tuple>

#include "core/formats/host_sample.hpp"
#include "core/formats/nvtx_names.hpp"
#include "core/map/model.hpp"

namespace kernmark {

using Time = std::int64_t;
// The end of what was left open.
inline constexpr Time kNever = std::numeric_limits<Time>::max();

// The older recorder wrote formats 1 and 2, and PyTorch called it for every op.
enum class TraceMaker : std::uint8_t { nsys, recorder, older_recorder, torch_profiler };

enum class OperationKind : std::uint8_t { kernel, transfer, whole_graph };

struct OperationName {
  OperationKind kind;
  const Text* readable;
  const Text* in_driver = nullptr;  // of a kernel, where the trace has it
  bool is_pageable = false;         // a copy from or to such memory

  // The name to look up in a map.
  std::string most_exact() const { return std::string(view_of(in_driver ? in_driver : readable)); }

  // The driver runs some copies and memsets as kernels of its own.
  bool moves_data() const {
    return kind == OperationKind::transfer || readable->view.starts_with("memcpy") ||
           readable->view.starts_with("memset");
  }
  bool leaves_device() const {
    const std::string_view text = readable->view;
    return text.starts_with("[memcpy HtoD") || text.starts_with("[memcpy DtoH") ||
           text.starts_with("[memcpy PtoP");
  }
  bool operator==(const OperationName&) const = default;
  auto fields() const { return std::tuple(kind, readable, in_driver, is_pageable); }
};

// A kernel's grid and block, or the size of a copy or a memset.
struct Shape {
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint64_t bytes = 0;

  bool operator==(const Shape&) const = default;
  auto fields() const { return std::tuple_cat(grid, block, std::tuple(bytes)); }
};

// The device of a launch whose call had not returned when recording ended. Its stream is its thread's id.
inline constexpr std::uint32_t kNotQueued = std::numeric_limits<std::uint32_t>::max();

// A kernel, copy or memset on the GPU.
struct Operation {
  Time start;
  Time end;
  const OperationName* name;
  const Shape* shape;         // null where it is not known
  std::uint64_t graph_node;   // see node_id.hpp; 0 outside graphs
  std::uint64_t correlation;  // with the call that launched it; 0 if there is none
  std::uint32_t stream;
  std::uint32_t device;

  // One that the GPU had not finished when recording ended has kNever for both times.
  bool is_finished() const { return start != kNever; }
  Time duration() const { return end - start; }
  std::uint64_t bytes_moved() const { return shape ? shape->bytes : 0; }
  bool is_in_graph() const { return graph_node != 0 || name->kind == OperationKind::whole_graph; }
};

struct ApiCall {
  Time start;
  Time end;
  std::uint32_t correlation;
  std::uint32_t thread;
};

// A call that waits for the GPU, such as cudaStreamSynchronize.
struct WaitingCall {
  Time start;
  Time end;
  std::uint64_t thread;

  Time key() const { return start; }
};

// Any other call that can hold a thread up, such as cudaFree. See `state_in_call`.
struct HostCall {
  Time start;
  Time end;
  const Text* name;
  std::uint64_t thread;

  Time key() const { return start; }
};

enum class EventKind : std::uint32_t {
  // Start/end ranges, which hold for all threads.
  step,
  process_range,
  // Push/pop ranges.
  application_range,
  parent_thread,
  program,
  phase,
  scope,
  buffer,
  kernel,
  // Instants. The first two are about the range that was opened last, as in RangeAttributes.
  site_of_range,
  run_of_range,
  context_of_call,  // the payload is the next call's position in Trace::contexts
  site_of_wait
};

// A span of one thread or of the process, or an instant.
struct HostEvent {
  Time start;
  Time end;
  const Text* text;
  std::uint64_t payload;
  std::uint32_t thread;
  EventKind kind;
  Work work;  // that a `run_of_range` declares

  static HostEvent instant(Time time, std::uint32_t thread, EventKind kind, std::uint64_t payload,
                           const Work& work = {}) {
    return {time, time, nullptr, payload, thread, kind, work};
  }

  bool is_instant() const { return kind >= EventKind::site_of_range; }
  bool is_of_process() const { return kind <= EventKind::process_range; }
  bool is_of_application() const {
    return kind == EventKind::process_range || kind == EventKind::application_range;
  }

  bool operator==(const HostEvent&) const = default;
  // Outer ranges come first.
  auto key() const { return std::tuple(start, !is_of_process(), ~end); }
};

// A graph node was made, or copied from `original`.
struct NodeEvent {
  Time time;
  std::uint64_t node;
  std::uint64_t original;
  std::uint32_t thread;
};

// The name of a copy, by CUPTI's number for its direction; and of a memset.
std::string copy_name(int direction);
inline constexpr std::string_view kMemsetName = "[memset]";
// CUPTI records a copy between two host buffers too, although the GPU takes no part in it.
inline constexpr int kHostToHost = 9;

// The name of an application's range, without the numbers that PyTorch's emit_nvtx gives each single call.
std::string without_call_ids(std::string_view range);

// What a push/pop range in kernmark's own domain is, if this version knows.
std::optional<EventKind> kind_of_range(std::uint64_t category);

}  // namespace kernmark
