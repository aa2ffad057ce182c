#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "analysis/storage/sorted_records.hpp"
#include "analysis/trace/records.hpp"
#include "core/formats/gpu.hpp"
#include "core/formats/gpu_samples.hpp"

namespace kernmark {

// What node events would tell of an executable graph, where the profiler has worked it out.
struct CapturedGraph {
  std::unordered_map<std::uint32_t, const Frame*> application_ranges;  // by node number
  Time valid_until = kNever;
};

// Where a call was made, if the trace says that with each call. Otherwise the events before the call tell.
struct CallContext {
  std::uint32_t id = 0;        // in Trace::contexts
  std::uint32_t site_run = 0;  // the calls of one run of an op or a site share it
};

// What a profiler may know of a call, besides its times.
struct CallNotes {
  const OperationName* kernel = nullptr;  // the name that the call gave, which is surer than the GPU record's
  bool promises_work = false;             // something is missing if the trace has no operation for it
  CallContext context;
};

// An operation with the call that launched it. If there is none, the call has the correlation 0, and the
// latest time at which it can have been made.
struct PairedOperation {
  ApiCall call;
  Operation operation;
  CallContext context;

  auto key() const { return std::tuple(call.start, call.correlation); }
};

// One process's part of a trace. A reader adds records in whatever order its file has them, and then calls
// `finish`. Windows gives them back in the order in which the host made them. They wait in temporary files,
// so memory does not grow with their number.
class ProcessTrace {
 public:
  // What can be known only once every record has been seen.
  struct Overview {
    std::uint64_t operations = 0;
    std::uint64_t unfinished_operations = 0;  // among those
    std::uint64_t checksum = 0;               // of the operations, in any order
    std::uint64_t calls_without_work = 0;
    std::uint64_t operations_without_call = 0;
    bool has_whole_graphs = false;
    bool has_buffers = false;
    std::set<const Text*> programs;
    std::map<std::uint32_t, Time> last_launches;  // by thread, the start of its last call that had work
  };

  void add(const Operation& operation);
  void add(const ApiCall& call, const CallNotes& notes = {});
  void add(const HostEvent& event);
  void add(const WaitingCall& call) { waits_.add(call); }
  void add(const HostCall& call) {
    if (call.name && call.end - call.start >= kShortestHostCallNs) host_calls_.add(call);
  }
  void add(const HostSample& sample) { samples_.add(sample); }
  // Pairs the operations with their calls. Another thread may go on adding events meanwhile.
  // An operation whose call came before the first in the trace counts as launched at `before_profile`, if
  // that is earlier than its start.
  void finish(Time before_profile = kNever);

  const Overview& overview() const { return overview_; }
  const SortedRecords<HostEvent>& events() const { return events_; }
  const SortedRecords<PairedOperation>& operations() const { return paired_; }
  const SortedRecords<WaitingCall>& waits() const { return waits_; }
  const SortedRecords<HostCall>& host_calls() const { return host_calls_; }
  const SortedRecords<HostSample>& samples() const { return samples_; }

  std::map<std::uint32_t, Gpu> gpus;  // by device
  SortedRecords<CounterSample> counter_samples;
  std::vector<ClockSample> clock_samples;
  // By a time on the clock of the process's side files, what to add for the trace's. There are five a second.
  std::map<Time, Time> side_clock_offsets;
  // These are kept in memory, since they grow with the graphs that a program makes, and not with their
  // launches.
  std::vector<NodeEvent> node_events;
  std::vector<Time> graph_updates;
  std::unordered_map<std::uint32_t, CapturedGraph> captured_graphs;

 private:
  struct ByCorrelation : Operation {
    auto key() const { return std::tuple(correlation, graph_node, start); }
  };
  struct ByStart : Operation {
    Time key() const { return start; }
  };
  struct NotedCall {
    ApiCall call;
    const OperationName* kernel;
    std::uint64_t promises_work;
    CallContext context;
    // Of a runtime call and the driver call inside it, the outer comes first.
    auto key() const { return std::tuple(call.correlation, call.start); }
  };

  void adopt_orphans();

  Overview overview_;
  SortedRecords<ByCorrelation> unpaired_;
  SortedRecords<ByStart> orphans_;
  SortedRecords<NotedCall> calls_;
  SortedRecords<HostEvent> events_;
  SortedRecords<WaitingCall> waits_;
  SortedRecords<HostCall> host_calls_;
  SortedRecords<HostSample> samples_;
  SortedRecords<PairedOperation> paired_;
};

}  // namespace kernmark
