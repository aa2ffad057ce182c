// The functions that kernmark/live/pytorch/eager.py calls. Addresses are passed as integers.
#include <pthread.h>

#include "shim/python/stack.hpp"
#include "shim/pytorch/allocator.hpp"
#include "shim/pytorch/census.hpp"
#include "shim/pytorch/op_switch.hpp"
#include "shim/pytorch/threads.hpp"

namespace kernmark::pytorch {
namespace {

using python::Owned;
using python::text_of;

template <class Item>
std::vector<Item> items_of(PyObject* list, Item (*convert)(PyObject*)) {
  std::vector<Item> items;
  items.reserve(static_cast<std::size_t>(std::max<Py_ssize_t>(PyList_Size(list), 0)));
  for (Py_ssize_t index = 0; index < PyList_Size(list); ++index)
    items.push_back(convert(PyList_GetItem(list, index)));
  return items;
}

PyTypeObject* kept_type(PyObject* type) {
  Py_IncRef(type);
  return reinterpret_cast<PyTypeObject*>(type);
}

RoleRule rule_of(PyObject* rule) {
  return {text_of(PyTuple_GetItem(rule, 0)), text_of(PyTuple_GetItem(rule, 1)),
          static_cast<Role>(PyLong_AsLong(PyTuple_GetItem(rule, 2)))};
}

template <class Pointer>
Pointer address_in(PyObject* number) {
  return reinterpret_cast<Pointer>(PyLong_AsVoidPtr(number));
}

PyObject* knows_python(PyObject* /*module*/, PyObject* minor_version) {
  return PyBool_FromLong(python::choose_layout(static_cast<int>(PyLong_AsLong(minor_version))) ? 1 : 0);
}

// For the self-test: the code, the line, the `self` and the id of the object of each frame, the innermost
// first.
PyObject* stack(PyObject* /*module*/, PyObject* /*nothing*/) {
  Owned frames(PyList_New(0));
  for (auto frame = python::StackFrame::innermost(); frames && frame; frame = frame.caller()) {
    PyObject* self = frame.variable(python::slot_of(frame.code(), 0, "self"));
    const python::WeakReference code(frame.code());
    const Owned entry(Py_BuildValue("OiOn", code.get(), frame.line(), self ? self : Py_None,
                                    reinterpret_cast<Py_ssize_t>(frame.object())));
    if (!entry || PyList_Append(frames.get(), entry.get()) != 0) return nullptr;
  }
  return frames.release();
}

PyObject* start(PyObject* /*module*/, PyObject* given) {
  const auto item = [&](const char* name) { return PyDict_GetItemString(given, name); };
  settings.shim = address_in<const ShimServices*>(item("shim"));
  settings.is_grad_enabled = address_in<bool (*)()>(item("is_grad_enabled"));
  settings.backward_pass = address_in<int (*)()>(item("backward_pass"));
  settings.learns_ops = item("learns_ops") == Py_True;
  settings.module_type = kept_type(item("module_type"));
  settings.optimizer_type = kept_type(item("optimizer_type"));
  settings.parallel_types = items_of(item("parallel_types"), kept_type);
  settings.wrapped_names = items_of(item("wrapped_names"), text_of);
  settings.internal_paths = items_of(item("internal_paths"), text_of);
  settings.package_paths = items_of(item("package_paths"), text_of);
  settings.engine_paths = items_of(item("engine_paths"), text_of);
  settings.model_paths = items_of(item("model_paths"), text_of);
  settings.call_lines = Py_NewRef(item("call_lines"));
  settings.current_folder = text_of(item("current_folder"));
  settings.rules = items_of(item("rules"), rule_of);
  auto* install_op_hooks = address_in<KernmarkInstallOpHooks*>(item("install_op_hooks"));
  if (PyErr_Occurred()) return nullptr;

  const KernmarkOpListener listener{tell_op_began, tell_op_ended, tell_op_ended_elsewhere,
                                    tell_optimizer_ended,
                                    item("wants_shapes") == Py_True ? tell_arguments : nullptr};
  if (install_op_hooks) settings.torch = install_op_hooks(&listener);
  // A forked child, such as a data loader's worker, cannot use CUDA.
  pthread_atfork(nullptr, nullptr, [] {
    stop_tracking();
    python::Gil::forget_other_threads();
  });
  static constexpr Framework kFramework{describe_this_thread, describe_allocation_of_this_thread,
                                        unreported_parent_of_this_thread, op_switch::follow};
  settings.shim->attach(&kFramework);
  return Py_BuildValue("");
}

PyObject* wants_allocator(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyBool_FromLong(settings.shim->memory->is_followed() ? 1 : 0);
}

PyObject* follow_allocator(PyObject* /*module*/, PyObject* given) {
  auto* install = address_in<KernmarkInstallAllocatorHooks*>(PyDict_GetItemString(given, "install"));
  const auto* allocator = address_in<const void*>(PyDict_GetItemString(given, "allocator"));
  if (PyErr_Occurred()) return nullptr;
  census::start(given);
  install(allocator, &kAllocatorListener);
  return Py_BuildValue("");
}

PyObject* note_uncaught_error(PyObject* /*module*/, PyObject* is_out_of_memory) {
  settings.shim->memory->note_uncaught_error(is_out_of_memory == Py_True);
  return Py_BuildValue("");
}

PyObject* updates(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyLong_FromUnsignedLongLong(updates_of_this_thread());
}

PyObject* follows_ops(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyBool_FromLong(op_switch::state().mode == op_switch::Mode::learning ? 1 : 0);
}

// This may start or stop the recorder, which other threads must not wait for.
PyObject* note_update(PyObject* /*module*/, PyObject* optimizer) {
  PyThreadState* thread = PyEval_SaveThread();
  tell_update(optimizer);
  PyEval_RestoreThread(thread);
  return Py_BuildValue("");
}

PyObject* stop(PyObject* /*module*/, PyObject* /*nothing*/) {
  stop_tracking();
  python::Gil::stop();
  return Py_BuildValue("");
}

PyMethodDef functions[] = {
    {"knows_python", knows_python, METH_O, nullptr},
    {"stack", stack, METH_NOARGS, nullptr},
    {"start", start, METH_O, nullptr},
    {"wants_allocator", wants_allocator, METH_NOARGS, nullptr},
    {"follow_allocator", follow_allocator, METH_O, nullptr},
    {"note_uncaught_error", note_uncaught_error, METH_O, nullptr},
    {"updates", updates, METH_NOARGS, nullptr},
    {"follows_ops", follows_ops, METH_NOARGS, nullptr},
    {"note_update", note_update, METH_O, nullptr},
    {"stop", stop, METH_NOARGS, nullptr},
    {},
};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "kernmark_pytorch", nullptr, 0, functions};

}  // namespace
}  // namespace kernmark::pytorch

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_kernmark_pytorch() { return PyModuleDef_Init(&kernmark::pytorch::definition); }
