// The one table that attribution fills, and from which all else is made.
#pragma once

#include <map>
#include <optional>

#include "analysis/storage/paged_table.hpp"
#include "analysis/storage/sorted_records.hpp"
#include "analysis/trace/records.hpp"
#include "core/formats/gpu.hpp"
#include "core/formats/gpu_samples.hpp"
#include "core/formats/process_notes.hpp"
#include "core/formats/workload.hpp"
#include "core/map/model.hpp"

namespace kernmark {

// What a site computes, besides its flops and bytes.
struct Operands {
  WorkKind kind = WorkKind::other;
  DataType dtype = DataType::unknown;
  const Text* shapes = nullptr;
  std::uint64_t unaligned_size = 0;
  // Of a collective.
  std::uint64_t message_bytes = 0;
  std::uint64_t ranks = 0;
  std::uint64_t group = 0;  // 0 if it is not known

  bool operator==(const Operands&) const = default;
};

// What is known of a launch's call site, besides its label. Equal sites are equal pointers.
struct SiteDetails {
  SiteId id = 0;
  const Text* source = nullptr;
  Work work;                         // of one run
  const Text* attributes = nullptr;  // a JSON object, if the view needs attributes
  Operands operands;
  const Text* user_source = nullptr;  // if `source` is a library's, the user's own line that has led there

  bool operator==(const SiteDetails&) const = default;
  auto fields() const { return std::tuple(id, source, work.flops, work.bytes, attributes, operands.shapes); }
};

// One run of a program, or one graph launch.
struct Invocation {
  const Text* program = nullptr;
  const Text* phase = nullptr;  // if all its operations share one
  std::uint64_t number = 0;
  Time host_start = 0;
  Time host_end = 0;
  bool is_replay = false;
  bool can_end_warm_up = false;
  bool is_warm = true;
  Time gpu_start = kNever;
};

// One run of a user's scope that declares work. Its operations share that work by their durations.
struct ScopeRun {
  Work work;  // less what the sites and scopes inside it declare
  std::uint32_t depth = 0;
  Time time = 0;  // of the operations that share it
};

inline constexpr std::uint32_t kNoInvocation = std::numeric_limits<std::uint32_t>::max();

// A kernel, copy or memset, with all that is known of where it came from.
struct Launch : Operation {
  const Frame* frame = nullptr;       // the innermost frame of its label
  const SiteDetails* site = nullptr;  // null if nothing is known
  // Equal for the launches of one run of a site, counted from 1 in each process; 0 without a buffer.
  std::uint64_t site_run = 0;
  Time call_start = 0;
  // The host's time since the launch call before, on any thread. A longer gap than a millisecond is not the
  // cost of launching, and counts as 0. So do a graph's nodes but the first.
  Time host_ns = 0;
  // Of its call: the duration, and how many the process had made with it. That count may wrap around.
  std::uint32_t call_ns = 0;
  std::uint32_t call_number = 0;
  std::uint32_t thread = 0;
  std::uint32_t invocation = kNoInvocation;
  std::uint32_t scope_run = 0;
  bool has_call = false;  // without it, `thread` says nothing, and `call_start` is only the latest possible
  bool starts_site = true;
  bool starts_work = true;  // an op can hold several library calls, each with work of its own
  bool starts_call = false;

  const Text* source() const { return site ? site->source : nullptr; }
  const Text* user_source() const { return site ? site->user_source : nullptr; }
  // Null if its label does not end in an op or a buffer.
  const Text* op() const { return frame && frame->kind == FrameKind::op ? frame->name : nullptr; }
  Work work() const { return site ? site->work : Work{}; }
  auto key() const { return std::tuple(start, correlation); }
};

// A profiler joins the GPU's clock to the host's this well, so a wait can seem to end before what it awaits.
inline constexpr Time kClockSkewNs = 10'000;

// A stretch in which the host could launch nothing.
struct HostWait {
  enum class Kind : std::uint64_t { for_gpu, for_pageable_copy, for_data_loader };

  Time start;
  Time end;
  Kind kind;
  // Where the host was. Unless the wait has a site of its own, that is the thread's last launch, such as
  // the copy of an `.item()`.
  const Frame* frame;
  const Text* source;
  const Text* user_source = nullptr;
  std::uint64_t launches_before = 0;  // in its period

  Time key() const { return end; }
};

// A stretch of one thread's time: that which a sample stands for, or a CUDA call that is no launch or wait.
struct HostActivity {
  Time start;
  Time end;
  std::uint32_t thread;
  HostState state;
  const Frame* function;  // the call, or what the line has called; may be null
  const Text* source;     // only a sample has lines
  const Text* user_source;

  Time key() const { return end; }
};

// The start of a step, as the shim or a map has marked it.
struct StepMark {
  Time start;
  std::uint64_t number;
  Time end = kNever;
  const Text* name = nullptr;  // of its range
};

// What all threads have spent in kernmark's own code, in about 20 ms up to the time.
struct OwnTime {
  Time time;
  Time ns;

  Time key() const { return time; }
};

// One run of an application's range or a user's scope, at its first launch call.
struct RangeRun {
  Time start;
  const Text* name;  // without its numbers
  std::uint64_t number;
  std::uint32_t depth;
  std::uint32_t has_number;

  Time key() const { return start; }
};

struct Process {
  std::string name;
  std::uint32_t id = 0;
  std::optional<unsigned> rank;
  std::string trace;                  // its file, or that of its first period
  std::map<std::uint32_t, Gpu> gpus;  // by device
  std::optional<int> exit_status;     // of the job, where `kernmark run` has noted one
  TraceMaker trace_maker = TraceMaker::nsys;
  Time start_since_1970 = 0;  // as in Trace
};

// The launches of one process, over all its periods. They wait in a temporary file, so a view can go through
// any number of them, more than once if it must, in memory that does not grow.
class LaunchTable {
 public:
  explicit LaunchTable(Process its_process) : process(std::move(its_process)) { scope_runs.add({}); }

  void add(const Launch& launch) { launches_.add(launch); }
  // The warm-up counts here too.
  std::uint64_t size() const { return launches_.size(); }

  // In order of their start on the GPU, without the warm-up.
  template <class Visit>
  void for_each(Visit visit) const {
    for (auto launches = launches_.read(); launches.get(); launches.advance()) {
      if (!steady_from || !is_warm_up(*launches.get())) visit(*launches.get());
    }
  }

  bool is_warm_up(const Invocation& invocation) const {
    return !invocation.is_warm || invocation.gpu_start < steady_from;
  }

  Process process;
  std::vector<const Frame*> labels;  // the innermost frames that its launches have; one may come twice
  PagedTable<Invocation> invocations;
  PagedTable<ScopeRun> scope_runs;  // the first is none
  SortedRecords<HostWait> waits;
  SortedRecords<HostActivity> host_calls;
  SortedRecords<HostActivity> host_samples;
  SortedRecords<OwnTime> own_times;
  SortedRecords<CounterSample> counter_samples;  // those in the trace itself
  // The median duration of a call that launches one kernel.
  Time usual_call_ns = 0;
  bool has_eager_ops = false;
  // With --every: the steps in the pauses, which lie between whole steps.
  std::vector<StepMark> timed_steps;
  bool has_periods_of_one_step = false;
  std::vector<Time> pauses;  // when recording went on after each
  // What the trace says of steps. The table of steps weighs it.
  std::vector<StepMark> step_marks;  // in order of time and of number
  StepEnder step_ender = StepEnder::unknown;
  SortedRecords<RangeRun> range_runs;
  // When the warm-up ended, if one is left out. That is known only at the end, so it takes effect as launches
  // are read.
  std::optional<Time> steady_from;

 private:
  bool is_warm_up(const Launch& launch) const {
    return launch.invocation == kNoInvocation ? launch.start < steady_from
                                              : is_warm_up(invocations[launch.invocation]);
  }

  SortedRecords<Launch> launches_;
};

}  // namespace kernmark
