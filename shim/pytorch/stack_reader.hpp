#pragma once

#include "shim/pytorch/code_location.hpp"
#include "shim/pytorch/functions.hpp"

namespace kernmark::pytorch {

// What a thread's Python stack says.
struct Reading {
  CodeLocation location;
  // Of the innermost function that has one. A module's call ends any role, and in backward it is a recompute,
  // which has the role `checkpoint`.
  Role role = Role::none;
  // PyTorch is beginning a capture or managing Inductor's graphs, and turns gradients on for its own ends.
  bool is_in_graph_capture = false;

  // The outermost call of a module, or else the outermost function of the role.
  python::StackFrame outermost;
  Module* called = nullptr;  // if that is a module's call
};

// Finds the module, the source line and the role on the calling thread's stack. A function whose `self` is a
// module is running in that module. Nothing is installed for this, so Dynamo sees the program unchanged, and
// an exception or a generator leaves nothing behind.
class StackReader {
 public:
  Reading read() { return read({}, nullptr); }
  // Inside one of autograd's nodes. The frames from `limit` outwards were there before the node began.
  Reading read_in_backward(python::StackFrame limit, const CodeLocation& forward) {
    return read(limit, &forward);
  }
  // A hash of all that a reading depends on, and of the instructions from the user's innermost one inwards.
  std::size_t position();
  // The optimizer of the innermost call of `step`, or null.
  const PyObject* stepping_optimizer();
  bool is_users(python::StackFrame frame);

 private:
  struct Entry {
    python::StackFrame frame;
    Function* function;
  };

  Reading read(python::StackFrame limit, const CodeLocation* forward);
  const SourceLine* innermost_line(const Module* module) const;
  bool collect(python::StackFrame limit);
  bool is_calling_closure(std::size_t step) const;
  void enter_optimizer(Reading& reading, std::size_t index) const;
  static void enter_role(Reading& reading, Role role, python::StackFrame frame);

  Functions functions_;
  ModuleLinks links_;
  std::vector<Entry> stack_;  // the innermost first
};

}  // namespace kernmark::pytorch
