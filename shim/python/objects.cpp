#include "shim/python/objects.hpp"

#include <atomic>
#include <thread>

namespace kernmark::python {
namespace {

constinit std::atomic<bool> is_stopped{false};
constinit std::atomic<int> threads_asking{0};

// References that were dropped without the GIL. The next thread to take it releases them.
struct Dropped {
  PyObject* reference;
  Dropped* next;
};
constinit std::atomic<Dropped*> dropped{nullptr};

void release_dropped() {
  for (Dropped* each = dropped.exchange(nullptr); each;) {
    Py_DecRef(each->reference);
    delete std::exchange(each, each->next);
  }
}

}  // namespace

Gil::Gil() {
  ++threads_asking;
  if (is_stopped) return;
  state_ = PyGILState_Ensure();
  is_held_ = true;
  PyErr_Fetch(&error_[0], &error_[1], &error_[2]);
  release_dropped();
}

Gil::~Gil() {
  if (is_held_) {
    PyErr_Restore(error_[0], error_[1], error_[2]);
    PyGILState_Release(state_);
  }
  --threads_asking;
}

void Gil::stop() {
  is_stopped = true;
  PyThreadState* thread = PyEval_SaveThread();
  while (threads_asking > 0) std::this_thread::yield();
  PyEval_RestoreThread(thread);
}

void Gil::forget_other_threads() { threads_asking = 0; }

Owned attribute(PyObject* object, PyObject* name) {
  const auto look_up = PyType_Check(object) ? PyObject_GetAttr : PyObject_GenericGetAttr;
  Owned value(name ? look_up(object, name) : nullptr);
  if (!value) PyErr_Clear();
  return value;
}

Owned attribute(PyObject* object, const char* name) {
  return attribute(object, Owned(PyUnicode_InternFromString(name)).get());
}

std::string text_of(PyObject* object) {
  const Owned bytes(object ? PyUnicode_AsEncodedString(object, "utf-8", "replace") : nullptr);
  if (bytes) return PyBytes_AsString(bytes.get());
  PyErr_Clear();
  return {};
}

WeakReference::WeakReference(PyObject* object) : reference_(PyWeakref_NewRef(object, nullptr)) {
  if (!reference_) PyErr_Clear();
}

WeakReference::~WeakReference() {
  auto* added = reference_ ? new (std::nothrow) Dropped{reference_, dropped.load()} : nullptr;
  while (added && !dropped.compare_exchange_weak(added->next, added)) {
  }
}

PyObject* WeakReference::get() const {
  PyObject* object = reference_ ? first_field(reference_) : nullptr;
  return object && object != Py_None && Py_REFCNT(object) > 0 ? object : nullptr;
}

}  // namespace kernmark::python
