#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "shim/session/pause.hpp"
#include "shim/session/session.hpp"
#include "shim/sources/framework.hpp"

namespace kernmark {

// Null until a framework's tracker has attached itself.
inline constinit std::atomic<const Framework*> attached_framework{nullptr};
inline bool has_framework() { return attached_framework.load(std::memory_order_relaxed) != nullptr; }

// Joins what a framework is running on one thread with what a map says. A map describes code, which many
// layers may share, so its modules go inside the one that is running. Once a thread has seen a label, none of
// this locks or allocates.
class FrameworkLabels {
 public:
  explicit FrameworkLabels(Session& session) : session_(session) {}

  // Empty without a framework.
  static Running ask(const Occasion& occasion) {
    return skips_costly_labels() ? Running{} : ask_even_if_paused(occasion);
  }
  static Running ask_even_if_paused(const Occasion& occasion);
  static const ParentThread* unreported_parent();
  static AllocationSite ask_about_allocation(const MemoryRequest& request) {
    return attached_framework.load(std::memory_order_acquire)->describe_allocation(request);
  }
  // An op that copies from the host, in the script's own code and in no other phase, is input.
  void note_transfer(Running& running, bool is_from_host);

  // `compiled` may be empty. The op is the buffer only if it is.
  Label place(const Running& running, const Label& compiled);
  // Whether compiled code keeps its program's name: it is the model's own forward, or no model is running.
  static bool keeps_name(const Running& running, const Text* program);

  // The number of the model's call. Between calls, it is that of the last one.
  std::uint64_t invocation(const Running& running);
  // Compiled code that is named like the model shares one number with the eager ops of the same call.
  std::uint64_t invocation(const Running& running, const HintTarget& compiled);

  // 0 for an op with no source line.
  SiteId site_of(const Running& running);
  // Of a synchronise call that the program makes itself. 0 inside an op, whose launch has told its line.
  SiteId site_of_wait(Running running);

 private:
  struct Invocations {
    InvocationCounter* counter = nullptr;
    std::uint64_t call = 0;
    std::uint64_t latest = 0;
    bool has_compiled_part = false;
  };

  const Scope* join(const Scope* outer, const Scope* inner);

  Session& session_;
  const Text* input_ = nullptr;
  const Text* wait_ = nullptr;
  std::uint64_t input_op_ = 0;
  boost::unordered_flat_map<std::pair<const Scope*, const Scope*>, const Scope*> joined_;
  boost::unordered_flat_map<std::pair<const Text*, const Text*>, Invocations> invocations_;
  boost::unordered_flat_map<std::pair<const Text*, const SourceLine*>, SiteId> sites_;
};

}  // namespace kernmark
