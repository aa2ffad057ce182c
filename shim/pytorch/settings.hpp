#pragma once

#include <op_hooks.h>

#include <vector>

#include "shim/python/objects.hpp"
#include "shim/sources/framework.hpp"

namespace kernmark::pytorch {

// What it says about a launch that a function is on the stack. live/pytorch/eager.py lists the functions.
enum class Role : std::uint8_t {
  none,
  compiler,
  compiled_call,
  graph_capture,
  setup,
  checkpoint,
  backward,
  optimizer,
  communication,
  input,
  sampling
};

struct RoleRule {
  std::string file;      // or the start of its path
  std::string function;  // empty for all
  Role role;
};

// What the tracker knows of this process. It is filled before the tracker starts, and does not change.
struct Settings {
  const ShimServices* shim = nullptr;
  // Null where the op hooks could not be compiled.
  std::atomic<const KernmarkTorch*> torch{nullptr};
  // Whether the op hooks may be turned off once the program's ops are known.
  bool learns_ops = false;
  bool (*is_grad_enabled)() = nullptr;
  int (*backward_pass)() = nullptr;  // -1 outside one

  PyTypeObject* module_type = nullptr;
  PyTypeObject* optimizer_type = nullptr;
  // These keep the model as their child "module".
  std::vector<PyTypeObject*> parallel_types;
  // The names under which the other wrappers keep theirs.
  std::vector<std::string> wrapped_names;
  // The starts of the paths of files that are not the user's, and of those among them that are after all.
  std::vector<std::string> internal_paths;
  std::vector<std::string> package_paths;
  // The same for serving engines, and for the files in which those define models.
  std::vector<std::string> engine_paths;
  std::vector<std::string> model_paths;
  PyObject* call_lines = nullptr;  // BY_CLASS of live/pytorch/call_lines.py
  std::string current_folder;      // with a slash at its end
  std::vector<RoleRule> rules;
};

// Never destroyed, since ops can run while the process exits.
inline Settings& settings = *new Settings;

}  // namespace kernmark::pytorch
