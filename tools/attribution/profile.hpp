// One process's GPU work, each operation with its label. All reports are made from this.
#pragma once

#include <limits>

#include "trace/trace.hpp"

namespace kernmark {

struct Context {
  const Scope* own_ranges = nullptr;  // the application's NVTX ranges, outermost first
  Label label;
  const Text* source = nullptr;
  Work work;  // of one run of the site

  bool operator==(const Context&) const = default;
  auto fields() const {
    return std::tuple(own_ranges, label.program, label.phase, label.scope, label.buffer, source, work.flops,
                      work.bytes);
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
  bool starts_site = true;
};

struct Profile {
  std::string name;
  const std::vector<OperationName>* names = nullptr;
  std::vector<Operation> operations;
  std::vector<Attribution> attributions;  // one for each operation
  std::vector<Context> contexts;          // the first is empty
  std::vector<Invocation> invocations;

  const OperationName& name_of(const Operation& operation) const { return (*names)[operation.name]; }
};

}  // namespace kernmark
