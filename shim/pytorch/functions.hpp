#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "shim/python/stack.hpp"
#include "shim/pytorch/settings.hpp"

namespace kernmark::pytorch {

// What is the same in every call of a Python function.
struct Function {
  python::WeakReference code;
  std::uint64_t serial = 0;  // unlike the code's address, it never comes again
  python::Slot self;
  python::Slot layer;      // the module for which an engine's attention back end or quantiser works
  python::Slot closure;    // of an optimizer's `step`
  python::Slot optimizer;  // in the wrapper that PyTorch puts around every `step`
  Role role = Role::none;
  bool is_users = false;  // neither PyTorch's nor Python's own
  bool is_of_package = false;
  bool defines_model = false;  // in an engine
  // These go by its name, and matter only if `self` is a module or an optimizer.
  bool is_module_call = false;
  bool is_constructor = false;
  std::string file;

  // Of the instruction at which the frame is. For a package's function, `users` is the line that has led
  // there.
  const SourceLine* source(python::StackFrame frame, const SourceLine* users);

  boost::unordered_flat_map<std::pair<int, const SourceLine*>, const SourceLine*> sources_by_offset;
};

// The functions that one thread has had on its stack. It takes the GIL only for one that is new.
class Functions {
 public:
  // Null if it is new and the GIL cannot be had. It is good for as long as the code lives.
  Function* of(PyObject* code) {
    const auto known = by_code_.find(code);
    return known != by_code_.end() && known->second->code.refers_to(code) ? known->second.get() : learn(code);
  }

 private:
  Function* learn(PyObject* code);
  Function* add(PyObject* code);

  boost::unordered_flat_map<const PyObject*, std::unique_ptr<Function>> by_code_;
  std::size_t prunes_at_ = 1024;
  std::uint64_t made_ = 0;
};

}  // namespace kernmark::pytorch
