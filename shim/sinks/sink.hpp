// The shim's events, as the profiler in use takes them.
#pragma once

#include <memory>
#include <span>

#include "core/formats/categories.hpp"
#include "core/formats/definitions.hpp"
#include "core/formats/host_sample.hpp"
#include "core/formats/op_site.hpp"
#include "core/formats/process_notes.hpp"

namespace kernmark {

struct Range {
  Level level;
  const Text* text;
  const Text* phase = nullptr;  // picks the colour, also where phases get no range
  // For NVTX, or 0: a program's invocation, a scope's FrameKind or a buffer's SiteId.
  std::uint64_t payload = 0;
  const Text* source = nullptr;  // of a buffer
};

// Takes one thread's events. All its ranges nest: the parent thread's, then the API's frames, then the
// label's.
class ThreadSink {
 public:
  virtual ~ThreadSink() = default;

  // The label's ranges. These two must not throw.
  virtual void push(const Range& range) = 0;
  virtual void pop() = 0;
  // The buffer that was just pushed goes on with its last run.
  virtual void resume_site() = 0;

  virtual void push_frame(const Range& range) = 0;
  // For as long as this thread works for that one.
  virtual void push_parent(std::uint32_t thread) = 0;
  virtual void pop_frame() = 0;
  // Of the scope that was just pushed. Those that share a `run` other than 0 do the work once.
  virtual void declare_work(const Work& work, std::uint64_t run) = 0;

  // A launch, a copy or a wait follows, whose open ranges may not tell all of its context. `has_only_popped`
  // says that it has closed some of them, and opened none.
  virtual void before_call(const Context& context, bool has_only_popped) = 0;
  // That call has put nothing on the GPU.
  virtual void cancel_call() = 0;

  // A number that the launches of one run of the open buffer share, where the profiler asks for one.
  virtual std::uint64_t site_run() const { return 0; }
  // For a forked child, whose open ranges are its parent's to close.
  virtual void forget() {}
};

// Takes the host's samples, from one thread at a time.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  virtual std::int64_t now() = 0;
  virtual void add(std::span<const HostSample> samples) = 0;
  // The process is ending.
  virtual void finish() {}
};

// Takes the events of the whole process. Hold no lock while calling it.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual std::unique_ptr<ThreadSink> for_new_thread() = 0;
  // Null if samples have nowhere to go. A forked child needs one of its own.
  virtual std::unique_ptr<SampleSink> for_samples() = 0;

  // These are in the trace whenever collection starts. A profiler keeps them for good, so give each once.
  virtual void add(const OpSite& site) = 0;
  virtual void add(const Definition& definition, const NodeTable& table) = 0;
  virtual void add(const ProcessNote& note) = 0;

  // Any thread may end these. The handle 0 is no range.
  virtual std::uint64_t begin_step(std::uint64_t number, const std::string& name) = 0;
  virtual std::uint64_t begin_step_window() = 0;
  virtual void end_process_range(std::uint64_t handle) = 0;
};

}  // namespace kernmark
