#include "shim/pytorch/module_tree.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <deque>
#include <list>
#include <map>
#include <unordered_set>

#include "core/base/wording.hpp"
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/source_lines.hpp"

namespace kernmark::pytorch {
namespace {

using python::attribute;
using python::Owned;
using python::text_of;
using Names = std::vector<std::string>;
using Route = std::vector<PyObject*>;

// Null for a module that keeps its children elsewhere, as TorchScript's do.
Owned children_of(PyObject* module) {
  static PyObject* const name = PyUnicode_InternFromString("_modules");
  Owned children = attribute(module, name);
  return children && PyDict_Check(children.get()) ? std::move(children) : nullptr;
}

template <class Visit>
void for_each_child(PyObject* module, Visit visit) {
  const Owned children = children_of(module);
  PyObject* key = nullptr;
  PyObject* child = nullptr;
  for (Py_ssize_t position = 0; children && PyDict_Next(children.get(), &position, &key, &child);) {
    if (child != Py_None && PyUnicode_Check(key)) visit(key, child);
  }
}

PyObject* child_of(PyObject* module, PyObject* key) {
  const Owned children = module ? children_of(module) : nullptr;
  return children ? PyDict_GetItem(children.get(), key) : nullptr;
}

bool is_wrapped(PyObject* parent, const std::string& name) {
  const auto is_its_type = [&](PyTypeObject* type) { return PyType_IsSubtype(Py_TYPE(parent), type) != 0; };
  return name == "module" ? std::ranges::any_of(settings.parallel_types, is_its_type)
                          : std::ranges::count(settings.wrapped_names, name) > 0;
}

PyObject* type_inside_wrappers(PyObject* module) {
  PyObject* inner = nullptr;
  for_each_child(module, [&](PyObject* key, PyObject* child) {
    if (is_wrapped(module, text_of(key))) inner = child;
  });
  return inner ? type_inside_wrappers(inner) : reinterpret_cast<PyObject*>(Py_TYPE(module));
}

// FSDP and others give a module a new class, whose name is the old one with a prefix.
std::string name_of_class(PyObject* type) {
  std::string name = text_of(attribute(type, "__name__").get());
  const Owned bases = attribute(type, "__bases__");
  if (!bases || !text_of(attribute(type, "__module__").get()).starts_with("torch.")) return name;
  std::string old = name_of_class(PyTuple_GetItem(bases.get(), PyTuple_Size(bases.get()) - 1));
  for (const char* prefix : {"FSDP", "DDP", "Replicate", "Parametrized"}) {
    if (name == prefix + old) return old;
  }
  return name;
}

bool is_generated(PyObject* type) {
  const std::string package = text_of(attribute(type, "__module__").get());
  // Hugging Face's `kernels` wraps plain functions in modules of this class.
  const bool wraps_function =
      text_of(attribute(type, "__qualname__").get()) == "_create_func_module.<locals>.Func";
  return package.starts_with("torch._") || package.starts_with("torch.fx.") || wraps_function;
}

constexpr int kAnyLength = std::numeric_limits<int>::max();

// All the shortest ones.
std::vector<Route> routes_between(PyObject* from, PyObject* to, int longest) {
  std::vector<Route> found;
  std::unordered_set<PyObject*> seen{from};
  std::vector<std::pair<PyObject*, Route>> level{{from, {}}};
  for (int length = 1; found.empty() && !level.empty(); ++length) {
    for (const auto& parent : std::exchange(level, {})) {
      for_each_child(parent.first, [&](PyObject* key, PyObject* child) {
        if ((length == longest && child != to) || seen.contains(child)) return;
        Route route = parent.second;
        route.push_back(key);
        if (child == to) found.push_back(route);
        level.emplace_back(child, std::move(route));
      });
    }
    for (const auto& [module, route] : level) seen.insert(module);
  }
  return found;
}

Names names_along(PyObject* module, const Route& route) {
  Names names;
  for (PyObject* key : route) {
    if (std::string name = text_of(key); !is_wrapped(module, name)) names.push_back(std::move(name));
    module = child_of(module, key);
  }
  return names;
}

// The last call along the route that a class of an engine's model makes.
const SourceLine* call_line_along(PyObject* module, const Route& route) {
  PyObject* line = nullptr;
  for (PyObject* key : route) {
    if (PyObject* calls = PyDict_GetItem(settings.call_lines, reinterpret_cast<PyObject*>(Py_TYPE(module))))
      line = PyDict_GetItem(calls, key);
    module = child_of(module, key);
  }
  if (!line) return nullptr;
  const auto number = static_cast<int>(PyLong_AsLong(PyTuple_GetItem(line, 1)));
  return source_line(text_of(PyTuple_GetItem(line, 0)), number, nullptr);
}

bool is_number(const std::string& name) { return !name.empty() && boost::all(name, boost::is_digit()); }

// A number stands beside its container: "layers.7", then "mlp".
const Scope* scope_of(const std::string& path) {
  Names names;
  if (!path.empty()) boost::split(names, path, [](char each) { return each == '.'; });
  const Scope* scope = nullptr;
  for (std::size_t index = 0; index < names.size(); ++index) {
    std::string name = names[index];
    if (index + 1 < names.size() && is_number(names[index + 1])) name += "." + names[++index];
    if (!name.empty()) scope = settings.shim->module_frame(scope, settings.shim->intern(name));
  }
  return scope;
}

// All that have had one place. Modules that are made in every step take over those of the last, so the tree
// stops growing.
std::list<Module>& modules_like(const Module& module) {
  using Key = std::tuple<const Module*, const Text*, std::string, bool, bool, bool, const SourceLine*>;
  static auto* const all = new std::map<Key, std::list<Module>>;
  return (*all)[{module.owner, module.program, module.path, module.is_registered, module.is_ambiguous,
                 module.is_generated, module.call_line}];
}

bool has_ended(const Module& module) { return module.object.get() == nullptr; }

Module* keep(Module made, PyObject* object, const std::vector<Route>& routes) {
  for (const Route& route : routes) std::ranges::for_each(route, Py_IncRef);
  std::list<Module>& alike = modules_like(made);
  auto known = std::ranges::find_if(alike, [&](const Module& each) { return each.object.refers_to(object); });
  if (known == alike.end()) known = std::ranges::find_if(alike, has_ended);
  if (known == alike.end()) made.scope = scope_of(made.path);
  Module& module = known == alike.end() ? alike.emplace_back(std::move(made)) : *known;
  for (const Route& route : std::exchange(module.routes, routes)) std::ranges::for_each(route, Py_DecRef);
  if (module.owner && !std::exchange(module.is_listed, true)) module.owner->owned.push_back(&module);
  module.object = python::WeakReference(object);
  return &module;
}

Module inside(Module& owner, const Names& names) {
  Module module{
      .owner = &owner, .program = owner.program, .path = owner.path, .is_registered = owner.is_registered};
  module.is_ambiguous = owner.is_ambiguous;
  for (const std::string& name : names) {
    // A child's number must not pass for the number that was left out.
    if (module.is_ambiguous && is_number(name)) break;
    module.path += (module.path.empty() ? "" : ".") + name;
    module.is_ambiguous = false;
  }
  return module;
}

// Null if `owner` does not hold the object.
Module* find_in(Module& owner, PyObject* object, int longest_route) {
  PyObject* from = owner.object.get();
  if (!from) return nullptr;
  const std::vector<Route> routes = routes_between(from, object, longest_route);
  if (routes.empty()) return nullptr;
  Names names = names_along(from, routes[0]);
  const std::size_t length = names.size();
  for (const Route& route : routes)
    names.erase(std::ranges::mismatch(names, names_along(from, route)).in1, names.end());
  const bool is_ambiguous = names.size() < length;
  if (is_ambiguous && names.empty()) names = {name_of_class(type_inside_wrappers(object))};
  Module module = inside(owner, names);
  module.is_ambiguous = module.is_ambiguous || is_ambiguous;
  if (routes.size() == 1) module.call_line = call_line_along(from, routes[0]);
  return keep(std::move(module), object, routes);
}

Module* find(Module* caller, PyObject* object) {
  for (Module* outer = caller; outer; outer = outer->owner) {
    if (outer->object.refers_to(object)) return outer;
  }
  PyObject* type = type_inside_wrappers(object);
  const std::string name = name_of_class(type);
  if (!caller)
    return keep({.program = settings.shim->intern(name), .is_generated = is_generated(type)}, object, {});
  Module unregistered = inside(*caller, {name});
  unregistered.is_registered = false;
  // This caller makes such modules on the spot, as in `nn.Softmax(dim=-1)(x)`. Searching the whole model for
  // each would take longer than the step.
  if (caller->is_registered && std::ranges::any_of(modules_like(unregistered), has_ended)) {
    Module* found = find_in(*caller, object, 2);
    return found ? found : keep(std::move(unregistered), object, {});
  }
  // A slice of a Sequential is a new module around the model's own, and their names are the model's.
  for (const bool is_registered : {true, false}) {
    for (Module* outer = caller; outer; outer = outer->owner) {
      if (Module* found =
              outer->is_registered == is_registered ? find_in(*outer, object, kAnyLength) : nullptr)
        return found;
    }
  }
  return is_generated(type) ? caller : keep(std::move(unregistered), object, {});
}

bool is_in_place(const Module& module) {
  return std::ranges::all_of(module.routes, [&](const Route& route) {
    PyObject* reached = module.owner->object.get();
    for (PyObject* key : route) reached = child_of(reached, key);
    return module.object.refers_to(reached);
  });
}

// Takes those that were moved or freed off the list.
bool holds_the_same(Module& owner) {
  bool is_same = true;
  std::erase_if(owner.owned, [&](Module* module) {
    const bool is_alive = module->object.get() != nullptr;
    module->is_listed = is_alive && is_in_place(*module);
    if (is_alive) is_same = holds_the_same(*module) && module->is_listed && is_same;
    return !module->is_listed;
  });
  return is_same;
}

}  // namespace

Module* common_owner(Module* a, Module* b) {
  for (; a; a = a->owner) {
    for (const Module* outer = b; outer; outer = outer->owner) {
      if (outer == a) return a;
    }
  }
  return nullptr;
}

void for_each_module(PyObject* model, const std::function<void(PyObject*, const Label&)>& visit) {
  const Text* program = settings.shim->intern(name_of_class(type_inside_wrappers(model)));
  std::unordered_set<PyObject*> seen{model};
  std::deque<std::pair<Owned, std::string>> waiting;
  for (waiting.emplace_back(Py_NewRef(model), ""); !waiting.empty(); waiting.pop_front()) {
    PyObject* module = waiting.front().first.get();
    const std::string& path = waiting.front().second;
    visit(module, {.program = program, .scope = scope_of(path)});
    for_each_child(module, [&](PyObject* key, PyObject* child) {
      if (!seen.insert(child).second) return;
      std::string its_path = path;
      if (const std::string name = text_of(key); !is_wrapped(module, name)) append_item(its_path, ".", name);
      waiting.emplace_back(Py_NewRef(child), std::move(its_path));
    });
  }
}

bool ModuleLinks::is_unchanged(Module& module) {
  bool is_same = holds_the_same(module);
  for (const Module* outer = &module; outer; outer = outer->owner) is_same = is_same && is_in_place(*outer);
  if (!is_same) ++generation;
  return is_same;
}

void ModuleLinks::check_soon(Module& module) {
  static constinit std::atomic<bool> is_pending{false};
  const auto check = [](void* given) {
    guarded([&] { python::with_gil([&] { is_unchanged(*static_cast<Module*>(given)); }); });
    is_pending = false;
    return 0;
  };
  if (!is_pending.exchange(true) && Py_AddPendingCall(check, &module) != 0) is_pending = false;
}

Module* ModuleLinks::learn(Module* caller, PyObject* object) {
  Module* module = nullptr;
  python::with_gil([&] { module = add(caller, object); });
  return module;
}

Module* ModuleLinks::add(Module* caller, PyObject* object) {
  if (const std::uint64_t now = generation; std::exchange(generation_, now) != now) links_.clear();
  if (links_.size() >= prunes_at_) {
    erase_if(links_, [](const auto& link) { return !link.second.object.get(); });
    prunes_at_ = std::max(prunes_at_, 2 * links_.size());
  }
  Module* module = find(caller, object);
  links_[{caller, object}] = {module, python::WeakReference(object)};
  return module;
}

}  // namespace kernmark::pytorch
