// One process's GPU work, or one period of it, each operation with its label. All reports are made from this.
#pragma once

#include <limits>

#include "analysis/readers/trace.hpp"

namespace kernmark {

struct Context {
  const Scope* application_ranges = nullptr;  // the application's NVTX ranges, outermost first
  Label label;
  const Text* source = nullptr;
  Work work;  // of one run of the site
  // If the work is rather a share of what a user's scope declares: the depth of that scope.
  std::uint32_t work_depth = 0;

  bool operator==(const Context&) const = default;
  auto fields() const {
    return std::tuple(application_ranges, label.program, label.phase, label.scope, label.buffer, source,
                      work.flops, work.bytes, work_depth);
  }
};

// One run of a program, or one graph launch.
struct Invocation {
  const Text* program;
  const Text* phase;  // if all its operations share one
  std::uint64_t number;
  Time host_start;
  Time host_end;
  bool is_replay = false;
};

inline constexpr std::uint32_t kNoInvocation = std::numeric_limits<std::uint32_t>::max();

struct Attribution {
  std::uint32_t context = 0;
  std::uint32_t invocation = kNoInvocation;
  std::uint32_t scope_run = 0;
  // Equal for the operations in one run of the innermost application range or user's scope; 0 outside them.
  std::uint32_t range_run = 0;
  bool starts_site = true;
};

// One run of a user's scope that declares work. Its operations share that work by their durations.
struct ScopeRun {
  Work work;  // less what the sites and scopes inside it declare
  std::uint32_t parent = 0;
  std::uint32_t depth = 0;
  Time time = 0;  // of the operations that share it
};

struct Profile {
  std::string name;
  // A later period of the process before.
  bool continues = false;
  const std::vector<OperationName>* names = nullptr;
  std::vector<Operation> operations;
  std::vector<Attribution> attributions;  // one for each operation
  std::vector<Context> contexts;          // the first is empty
  std::vector<Invocation> invocations;
  std::vector<ScopeRun> scope_runs{1};  // the first is none

  const OperationName& name_of(const Operation& operation) const { return (*names)[operation.name]; }
};

}  // namespace kernmark
