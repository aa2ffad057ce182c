// How the shim and a framework's tracker, which is a library of its own, call each other. The two come from
// one build.
//
// The shim asks the tracker what is running only when something is launched. The tracker tells the shim when
// that has ended, so that the ranges close in time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "core/formats/recorder_control.hpp"
#include "core/formats/workload.hpp"
#include "core/match/label.hpp"
#include "shim/allocations/events.hpp"

namespace kernmark {

// A line of the program. It is never freed.
struct SourceLine {
  const Text* shown = nullptr;  // as in "model.py:7"
  std::string attributes;       // of a site on it
  // A library's line exists once for each line of the user's that has led to it, and once alone.
  const SourceLine* alone = nullptr;
  const Text* user_source = nullptr;
};

// One run of an op or a library call, which may launch several kernels.
struct WorkRun {
  Workload workload;
  bool has_launched = false;
};

// What a framework is doing on one thread.
struct Running {
  Label label;  // its buffer is the op
  const SourceLine* source = nullptr;
  // Forward, backward or inference: the phase under which the program's invocations are counted.
  const Text* counted_phase = nullptr;
  // Differs for each call of the model and each backward pass. It is 0 between them.
  std::uint64_t call = 0;
  // Differs for each run of an op, and is 0 outside ops. Its end is told through `op_ended`.
  std::uint64_t op_run = 0;
  // Whether the end of the call or the phase will be told through `call_ended`.
  bool is_watched = false;
  // Of the innermost op, if that is known. It is good for this launch only.
  WorkRun* work = nullptr;
  // While the tracker follows no ops, it can tell neither end. They come as the call that it was asked about
  // returns.
  bool ends_op = false;
  bool ends_call = false;

  const Text* shown_source() const { return source ? source->shown : nullptr; }
};

// A thread on whose behalf another may work. It is never freed.
struct ParentThread {
  std::uint32_t thread = 0;
  std::atomic<const Frame*> path{nullptr};  // of its scopes and frames
};

// What the shim asks about. The tracker recognises an op by the series of these.
struct Occasion {
  enum class Kind : std::uint8_t { launch, wait, program };

  Kind kind;
  const void* code = nullptr;  // the kernel or the program, if there is one
};

// What the shim asks of the tracker. The first three are about the calling thread.
struct Framework {
  Running (*describe)(const Occasion& occasion);
  // It may be called under an allocator's lock, so it never waits for the GIL.
  AllocationSite (*describe_allocation)(const MemoryRequest& request);
  // Null unless the thread works for another, and the tracker could not say so through `work_for`.
  const ParentThread* (*unreported_parent)();
  // In a pause, the tracker must still count steps and answer `describe`.
  void (*follow)(RecordingState state);
};

// What the tracker tells of its framework's allocator. None of it throws.
struct MemoryServices {
  bool (*is_followed)();
  void (*allocated)(const MemoryRequest& request);
  // In the place of what `describe_allocation` has said.
  void (*correct)(const MemoryRequest& request, const AllocationSite& site);
  void (*freed)(const MemoryRequest& request);
  void (*reserved)(const MemoryRequest& segment);
  void (*released)(const MemoryRequest& segment);
  void (*failed)(const MemoryRequest& request, Bytes free, Bytes limit);
  void (*note_uncaught_error)(bool is_out_of_memory);
  void (*note_model_call)();
  bool (*has_new_peak_since_census)();
  void (*take_census)(std::span<const KnownTensor> tensors);
};

// `kernmark_services` gives these, or null if no profiler listens. The last five act on the calling thread.
struct ShimServices {
  const MemoryServices* memory;
  void (*attach)(const Framework* framework);
  const Text* (*intern)(std::string_view text);
  const Frame* (*module_frame)(const Frame* parent, const Text* name);
  // An optimizer has updated its parameters.
  void (*note_update)(const void* optimizer);
  void (*add_own_time)(std::int64_t ns);
  // Opens the ranges of an op that launches nothing.
  void (*show_op)();
  void (*op_ended)();
  void (*call_ended)();
  const ParentThread* (*as_parent)();
  // Null makes the thread work for itself again.
  void (*work_for)(const ParentThread* parent);
};

}  // namespace kernmark
