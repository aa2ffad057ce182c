#include "shim/pytorch/stack_reader.hpp"

#include <algorithm>

namespace kernmark::pytorch {
namespace {

bool is_a(PyObject* object, PyTypeObject* type) { return object && PyType_IsSubtype(Py_TYPE(object), type); }

// The frame's `self`, unless that is no module and the frame works for one.
PyObject* subject_of(python::StackFrame frame, const Function& function) {
  PyObject* self = frame.variable(function.self);
  PyObject* layer = frame.variable(function.layer);
  return is_a(layer, settings.module_type) && !is_a(self, settings.module_type) ? layer : self;
}

}  // namespace

// False while a compiler traces or tunes the model, which is no part of the step.
bool StackReader::collect(python::StackFrame limit) {
  stack_.clear();
  for (auto frame = python::StackFrame::innermost(); frame && frame != limit; frame = frame.caller()) {
    Function* function = functions_.of(frame.code());
    if (!function || function->role == Role::compiler) return false;
    stack_.push_back({frame, function});
  }
  return true;
}

// Lightning runs the whole forward and backward inside the optimizer's step, as its closure.
bool StackReader::is_calling_closure(std::size_t step) const {
  const auto& [frame, function] = stack_[step];
  const PyObject* closure = frame.variable(function->closure);
  if (!closure || closure == Py_None || step == 0) return false;
  const Entry& callee = stack_[step - 1];
  if (!callee.function->is_users ||
      is_a(callee.frame.variable(callee.function->self), settings.optimizer_type))
    return false;
  return callee.function->file != function->file || settings.is_grad_enabled();
}

void StackReader::enter_role(Reading& reading, Role role, python::StackFrame frame) {
  if (std::exchange(reading.role, role) == role || reading.called) return;
  const bool has_range = role == Role::optimizer || role == Role::communication;
  reading.outermost = has_range ? frame : python::StackFrame{};
}

void StackReader::enter_optimizer(Reading& reading, std::size_t index) const {
  enter_role(reading, is_calling_closure(index) ? Role::none : Role::optimizer, stack_[index].frame);
}

std::size_t StackReader::position() {
  std::size_t hash = 0;
  bool has_users_line = false;
  const PyObject* last_module = nullptr;
  for (auto frame = python::StackFrame::innermost(); frame; frame = frame.caller()) {
    const Function* function = functions_.of(frame.code());
    if (!function || function->role == Role::compiler) return 1;
    PyObject* self = subject_of(frame, *function);
    const bool is_of_module = self && (self == last_module || is_a(self, settings.module_type));
    if (is_of_module && std::exchange(last_module, self) != self) boost::hash_combine(hash, self);
    if (!has_users_line) {
      boost::hash_combine(hash, function->serial << 32U | static_cast<std::uint32_t>(frame.offset()));
      has_users_line = function->is_users && !function->is_of_package;
    } else if (function->role != Role::none || (is_of_module && function->is_users)) {
      boost::hash_combine(hash, function->serial);
    }
  }
  return hash;
}

const PyObject* StackReader::stepping_optimizer() {
  for (auto frame = python::StackFrame::innermost(); frame; frame = frame.caller()) {
    const Function* function = functions_.of(frame.code());
    if (const PyObject* optimizer = function ? frame.variable(function->optimizer) : nullptr)
      return optimizer;
  }
  return nullptr;
}

bool StackReader::is_users(python::StackFrame frame) {
  const Function* function = functions_.of(frame.code());
  return !function || function->is_users;
}

const SourceLine* StackReader::innermost_line(const Module* module) const {
  // An engine's model has the line, unless generated code has taken the place of its inner frames.
  auto shown = std::ranges::find_if(stack_, [](const Entry& entry) {
    const Function& function = *entry.function;
    return function.defines_model || function.file.starts_with('<') ||
           (function.is_users && !function.is_of_package);
  });
  if (shown != stack_.end() && shown->function->file.starts_with('<') && module && module->call_line)
    return module->call_line;
  if (shown == stack_.end() || !shown->function->defines_model)
    shown = std::ranges::find_if(stack_, [](const Entry& entry) { return entry.function->is_users; });
  if (shown == stack_.end()) return nullptr;
  const auto own = std::find_if(shown, stack_.end(), [](const Entry& entry) {
    return entry.function->is_users && !entry.function->is_of_package;
  });
  const bool has_own = own != shown && own != stack_.end();
  return shown->function->source(shown->frame,
                                 has_own ? own->function->source(own->frame, nullptr) : nullptr);
}

Reading StackReader::read(python::StackFrame limit, const CodeLocation* forward) {
  if (!collect(limit)) return {.role = Role::compiler};
  Reading reading;
  CodeLocation& location = reading.location;
  if (forward && forward->module)
    location.module = forward->checkpointer ? forward->checkpointer : &forward->module->model();
  bool is_compiled = false;
  const PyObject* last_module = nullptr;
  for (std::size_t index = stack_.size(); index-- > 0;) {
    const auto& [frame, function] = stack_[index];
    if (function->role == Role::compiled_call) {
      is_compiled = true;
    } else if (function->role == Role::graph_capture) {
      reading.is_in_graph_capture = true;
    } else if (function->role == Role::checkpoint && !forward) {
      if (!location.checkpointer) location.checkpointer = location.module;
    } else if (function->role != Role::none) {
      enter_role(reading, function->role, frame);
    }

    PyObject* self = subject_of(frame, *function);
    if (!self) continue;
    if (self != last_module) {
      if (!is_a(self, settings.module_type)) {
        if (is_a(self, settings.optimizer_type)) enter_optimizer(reading, index);
        continue;
      }
      // A module has no place yet while it is being made.
      if (function->is_constructor) {
        enter_role(reading, Role::setup, frame);
        break;
      }
      Module* module = links_.enter(location.module, self);
      if (!module) return {.role = Role::compiler};
      if (module->is_generated && is_compiled && !location.module) continue;
      last_module = self;
      location.module = module;
    }
    if (!function->is_module_call) continue;
    reading.role = forward ? Role::checkpoint : Role::none;
    if (!reading.called) reading.outermost = frame;
    if (!reading.called) reading.called = location.module;
  }
  location.source = innermost_line(location.module);
  return reading;
}

}  // namespace kernmark::pytorch
