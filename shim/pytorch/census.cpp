#include "shim/pytorch/census.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <chrono>

#include "shim/python/gil_helper.hpp"

namespace kernmark::pytorch::census {
namespace {

using python::attribute;
using python::Owned;
using Clock = std::chrono::steady_clock;

// With a leak, each step has a new peak. After the first few, a census then waits this many times its length.
constexpr int kRestPerCensus = 200;
constexpr unsigned kFirstFew = 8;
// A census walks all models, and a program may call thousands of layers that no model holds.
constexpr std::size_t kMostModelsAtOnce = 64;
// cuDNN tries workspaces that are too large, and catches each error.
constexpr unsigned kMostSearches = 3;
// Optimizers keep lists of tensors in the dictionary of a parameter.
constexpr int kDeepestState = 3;

// The GIL guards these, and they are never freed.
struct State {
  PyObject* functions;
  boost::unordered_flat_set<Module*> models;
  std::vector<python::WeakReference> optimizers;
  unsigned censuses = 0;
  unsigned searches = 0;
};
constinit std::atomic<State*> state{nullptr};
constinit std::atomic<Clock::time_point> earliest_census{Clock::time_point{}};

Owned unless_error(PyObject* result) {
  if (!result) PyErr_Clear();
  return Owned(result);
}

// Of a dictionary, a list or a tuple. They are held, since the garbage collector may run meanwhile.
std::vector<Owned> values_in(PyObject* container) {
  std::vector<Owned> values;
  PyObject* value = nullptr;
  if (!container) return values;
  if (PyDict_Check(container)) {
    for (Py_ssize_t at = 0; PyDict_Next(container, &at, nullptr, &value);)
      values.emplace_back(Py_NewRef(value));
  } else if (PyList_Check(container)) {
    for (Py_ssize_t at = 0; at < PyList_Size(container); ++at)
      values.emplace_back(Py_NewRef(PyList_GetItem(container, at)));
  } else if (PyTuple_Check(container)) {
    for (Py_ssize_t at = 0; at < PyTuple_Size(container); ++at)
      values.emplace_back(Py_NewRef(PyTuple_GetItem(container, at)));
  }
  return values;
}

class Census {
 public:
  Census() : guard_(unless_error(PyObject_CallNoArgs(given("without_overrides")))) {
    if (guard_) unless_error(PyObject_CallMethod(guard_.get(), "__enter__", nullptr));
  }
  ~Census() {
    if (guard_) unless_error(PyObject_CallMethod(guard_.get(), "__exit__", "OOO", Py_None, Py_None, Py_None));
  }
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;

  static PyObject* given(const char* name) { return PyDict_GetItemString(state.load()->functions, name); }

  void add_model(PyObject* model) {
    for_each_module(model, [&](PyObject* module, const Label& label) {
      for (const Owned& each : values_in(attribute(module, "_parameters").get()))
        add_parameter(each.get(), label);
      add_all(attribute(module, "_buffers").get(), MemoryKind::other, label);
    });
  }

  // After the models, which give its parameters their owners.
  void add_optimizer(PyObject* optimizer) {
    for (const Owned& group : values_in(attribute(optimizer, "param_groups").get())) {
      if (!PyDict_Check(group.get())) continue;
      for (const Owned& each : values_in(PyDict_GetItemString(group.get(), "params")))
        add_parameter(each.get(), {});
    }
    const Owned states = attribute(optimizer, "state");
    const Owned items =
        states && PyDict_Check(states.get()) ? unless_error(PyDict_Items(states.get())) : nullptr;
    for (const Owned& item : values_in(items.get()))
      add_all(PyTuple_GetItem(item.get(), 1), MemoryKind::optimizer, owners_[PyTuple_GetItem(item.get(), 0)]);
  }

  void hand_over() const { settings.shim->memory->take_census(found_); }

 private:
  static Owned ask(PyObject* function, PyObject* tensor) {
    return unless_error(PyObject_CallFunctionObjArgs(function, tensor, nullptr));
  }
  static std::uintptr_t number(PyObject* function, PyObject* tensor) {
    const Owned answer = ask(function, tensor);
    const auto value = answer ? reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(answer.get())) : 0;
    PyErr_Clear();
    return value;
  }
  bool is_tensor(PyObject* object) const {
    return PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(tensor_type_));
  }

  // A tied weight goes by its first name.
  void add_parameter(PyObject* tensor, const Label& owner) {
    if (!is_tensor(tensor) || !owners_.try_emplace(tensor, owner).second) return;
    add_all(tensor, MemoryKind::parameters, owner);
    // PyTorch warns of asking any other tensor for its gradient.
    if (ask(is_leaf_, tensor).get() == Py_True)
      add_all(ask(grad_, tensor).get(), MemoryKind::gradients, owner);
  }

  void add_all(PyObject* object, MemoryKind kind, const Label& owner, int depth = kDeepestState) {
    if (!object || depth < 0) return;
    if (!is_tensor(object)) {
      for (const Owned& each : values_in(object)) add_all(each.get(), kind, owner, depth - 1);
    } else if (attribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), dispatch_.get()) != plain_dispatch_) {
      // A subclass such as DTensor, or a quantised weight, has no storage but that of the tensors in it.
      add_all(attribute(object, "_local_tensor").get(), kind, owner, depth - 1);
      add_all(attribute(object, "__dict__").get(), kind, owner, depth - 1);
    } else if (const std::uintptr_t data = number(data_ptr_, object)) {
      const std::uintptr_t offset = number(storage_offset_, object);
      found_.push_back({data - (offset == 0 ? 0 : offset * number(element_size_, object)), kind, owner});
    }
  }

  PyObject* const tensor_type_ = given("tensor_type");
  PyObject* const data_ptr_ = given("data_ptr");
  PyObject* const storage_offset_ = given("storage_offset");
  PyObject* const element_size_ = given("element_size");
  PyObject* const is_leaf_ = given("is_leaf");
  PyObject* const grad_ = given("grad");
  const Owned dispatch_{PyUnicode_InternFromString("__torch_dispatch__")};
  const Owned plain_dispatch_ = attribute(tensor_type_, dispatch_.get());
  const Owned guard_;
  boost::unordered_flat_map<const PyObject*, Label> owners_;
  std::vector<KnownTensor> found_;
};

// Besides those that have run, it takes these models and optimizers.
void take_census(std::vector<Owned> models = {}, std::vector<Owned> optimizers = {}) {
  State& known = *state;
  const Clock::time_point start = Clock::now();
  for (const Module* model : known.models) {
    if (PyObject* object = model->object.get()) models.emplace_back(Py_NewRef(object));
  }
  std::erase_if(known.optimizers, [](const python::WeakReference& each) { return !each.get(); });
  for (const python::WeakReference& each : known.optimizers) optimizers.emplace_back(Py_NewRef(each.get()));
  Census census;
  for (const Owned& model : models) census.add_model(model.get());
  for (const Owned& optimizer : optimizers) census.add_optimizer(optimizer.get());
  census.hand_over();
  if (++known.censuses > kFirstFew) earliest_census = start + kRestPerCensus * (Clock::now() - start);
}

bool is_due() {
  return settings.shim->memory->has_new_peak_since_census() && Clock::now() >= earliest_census.load();
}

// The garbage collector lists them all. A model is a module that no other holds.
void take_census_of_all() {
  std::vector<Owned> modules;
  std::vector<Owned> optimizers;
  for (Owned& object : values_in(unless_error(PyObject_CallNoArgs(Census::given("all_objects"))).get())) {
    if (PyObject_TypeCheck(object.get(), settings.module_type)) {
      modules.push_back(std::move(object));
    } else if (PyObject_TypeCheck(object.get(), settings.optimizer_type)) {
      optimizers.push_back(std::move(object));
    }
  }
  boost::unordered_flat_set<const PyObject*> held;
  for (const Owned& module : modules) {
    for (const Owned& child : values_in(attribute(module.get(), "_modules").get())) held.insert(child.get());
  }
  std::erase_if(modules, [&](const Owned& module) { return held.contains(module.get()); });
  take_census(std::move(modules), std::move(optimizers));
}

}  // namespace

void start(PyObject* given) { state = new State{Py_NewRef(given)}; }

void at_call_of(Module& model) {
  if (!state) return;
  const bool is_new = state.load()->models.insert(&model).second;
  if ((is_new && state.load()->models.size() <= kMostModelsAtOnce) || is_due()) take_census();
}

void note_model_call() {
  if (state) settings.shim->memory->note_model_call();
}

// A GAN's second optimizer makes its state after the first one's census, and perhaps with no new peak.
void at_update_of(const PyObject* optimizer) {
  thread_local std::array<const PyObject*, kFirstFew> met{};
  const auto found =
      std::ranges::find_if(met, [&](const PyObject* each) { return !each || each == optimizer; });
  const bool is_new = found != met.end() && std::exchange(*found, optimizer) != optimizer;
  if (!state || !optimizer || !(is_new || is_due())) return;
  python::with_gil([&] {
    std::vector<python::WeakReference>& known = state.load()->optimizers;
    if (std::ranges::none_of(known, [&](const auto& each) { return each.refers_to(optimizer); }))
      known.emplace_back(const_cast<PyObject*>(optimizer));
    // A job that has been paused from its start has shown no model.
    state.load()->models.empty() && state.load()->searches++ == 0 ? take_census_of_all() : take_census();
  });
}

void at_failure() {
  python::with_gil([] { state.load()->searches++ < kMostSearches ? take_census_of_all() : take_census(); });
}

}  // namespace kernmark::pytorch::census
