// Names modules as `named_modules` does, but only those that are seen running. The tree belongs to the
// process, and the GIL guards all that changes in it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "shim/pytorch/settings.hpp"

namespace kernmark::pytorch {

// One module at one place in a model. It holds no module alive. It is never freed, but goes on to the next
// module in that place.
struct Module {
  // These never change.
  Module* owner = nullptr;  // the running module in which it was found; null for a model
  const Text* program = nullptr;
  const Scope* scope = nullptr;
  std::string path;  // as in "layers.7.mlp"
  // False for a module that the model does not hold, which goes by the name of its class.
  bool is_registered = true;
  // Its owner holds it under several names, and the path has only what those share.
  bool is_ambiguous = false;
  bool is_generated = false;              // by a compiler
  const SourceLine* call_line = nullptr;  // where an engine's compiled model calls it

  python::WeakReference object;
  // Each is a list of the keys that lead from its owner to it.
  std::vector<std::vector<PyObject*>> routes;
  std::vector<Module*> owned;
  bool is_listed = false;  // in its owner's `owned`

  Module& model() { return owner ? owner->model() : *this; }
};

// The innermost module that holds both. Null if they are of different models, or one is null.
Module* common_owner(Module* a, Module* b);

// Visits a model and each module in it once, with the label that it would get. It needs the GIL.
void for_each_module(PyObject* model, const std::function<void(PyObject* module, const Label& label)>& visit);

// One thread's copies of the tree's links. It takes the GIL only for a link that is new.
class ModuleLinks {
 public:
  // The place of `object`, which is running inside `caller`. Null if it is new and the GIL cannot be had.
  Module* enter(Module* caller, PyObject* object) {
    const auto known = links_.find({caller, object});
    const bool is_good = known != links_.end() && known->second.object.refers_to(object) &&
                         generation_ == generation.load(std::memory_order_relaxed);
    return is_good ? known->second.module : learn(caller, object);
  }

  // False if the module, one around it or one inside it has been moved. All threads then find their modules
  // anew. It needs the GIL.
  static bool is_unchanged(Module& module);
  // Has Python's main thread do that between two instructions, and waits for nothing.
  static void check_soon(Module& module);
  // How often one has been moved.
  static std::uint64_t moves() { return generation.load(std::memory_order_relaxed); }

 private:
  struct Link {
    Module* module = nullptr;
    python::WeakReference object;
  };

  Module* learn(Module* caller, PyObject* object);
  Module* add(Module* caller, PyObject* object);

  static inline constinit std::atomic<std::uint64_t> generation{0};
  std::uint64_t generation_ = 0;
  boost::unordered_flat_map<std::pair<const Module*, const PyObject*>, Link> links_;
  std::size_t prunes_at_ = 1024;
};

}  // namespace kernmark::pytorch
