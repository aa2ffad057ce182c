// The process-wide state. Its rules:
// - It is made at the first launch and never destroyed: launches can come from exit handlers.
// - One lock guards all that changes. A repeated launch does not take it.
// - Nothing calls the loader, the driver or the sink while holding it, since a library's constructor may
//   launch a kernel while its thread holds the loader's lock.
// - fork() takes it, so a child never inherits it held.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/match/invocations.hpp"
#include "shim/allocations/ledger.hpp"
#include "shim/session/map_store.hpp"
#include "shim/session/options.hpp"
#include "shim/session/statistics.hpp"
#include "shim/session/step_marks.hpp"
#include "shim/sinks/recorder_sink.hpp"

namespace kernmark {

// Set for good once the first launch has found that nobody listens. Hooks then only forward.
inline constinit std::atomic<bool> forward_only{false};

// Whether a launch that nothing else names gets its call stack.
inline constinit std::atomic<bool> wants_callers{false};

// Grows when threads must drop what they have cached: handles were freed, or the maps changed.
inline constinit std::atomic<std::uint64_t> cache_epoch{1};
inline void invalidate_thread_caches() { cache_epoch.fetch_add(1, std::memory_order_release); }

// The first to register its fork handlers is the last to lock: other handlers may still launch.
inline constexpr int kSessionForkPriority = 200;

// Usable before there is a session.
[[nodiscard]] std::unique_lock<std::mutex> lock_session();

// A program that hints can name. It stays valid whatever becomes of its map's file.
struct HintTarget {
  std::shared_ptr<const CompiledMap> map;
  const Route* route;
  InvocationCounter* invocations;
};

// A process that launches nothing must print nothing. Takes the lock.
void say_at_first_launch(std::string message);

// Holds what all threads share: the options, the maps, the pool of texts, and each program's count of
// invocations. Threads copy what they need from it, so that a repeated launch does not come here.
class Session {
 public:
  // Null if the shim only forwards.
  static Session* start(recording::AskShim* answer_recorder);
  // Null unless start() has made one.
  static Session* running();

  Granularity granularity() const { return granularity_; }
  LogLevel log_level() const { return log_level_; }
  bool samples_host() const { return samples_host_; }
  Statistics& statistics() { return statistics_; }
  Sink& sink() { return *sink_; }
  StepMarks& steps() { return steps_; }
  // Null unless memory is followed.
  Ledger* ledger() const { return ledger_; }

  // Without `force`, this looks at the files only now and then. It locks only if they changed.
  void look_for_maps(bool force);

  // These take the lock.
  std::shared_ptr<const Catalog> catalog();
  // A live emitter has written this map. Among many, that spares the next new kernel a listing of them all.
  void note_own_map(std::string_view file_name);
  const Kernel& kernel_named(std::string_view driver_name);
  const Text* intern(std::string_view text);
  InvocationCounter& invocation_counter(const Text* program, const Text* phase);
  const Frame* child(const Frame* parent, const Text* name, FrameKind kind);
  // The frames of `outer` that the scope level shows, then `inner`.
  const Scope* scope_of(const Frame* outer, const Scope* inner);
  // `phase` and `map_file` may be null. Null if there is no such program.
  const HintTarget* find_program(std::string_view name, const char* phase, const char* map_file);
  // Of sites, node tables and contexts. True only the first time that it is asked about one.
  bool is_new_id(std::uint64_t id);
  // Gives the sink a site, unless it has had it.
  void publish(const OpSite& site);
  void print_summary();

  void reset_in_child();

 private:
  Session(const Options& options, std::unique_ptr<Sink> sink);
  void use_new_catalog();

  std::unique_ptr<Sink> sink_;
  TextPool pool_;
  MapStore maps_;
  Granularity granularity_;
  LogLevel log_level_;
  bool samples_host_;
  StepMarks steps_;
  Ledger* ledger_ = nullptr;
  Statistics statistics_;
  std::unordered_map<const Text*, Kernel> kernels_;
  std::map<std::pair<const Text*, const Text*>, InvocationCounter> invocations_;
  std::map<const Route*, HintTarget> hint_targets_;
  std::set<std::string> programs_missed_;
  std::set<std::uint64_t> published_ids_;
};

}  // namespace kernmark
