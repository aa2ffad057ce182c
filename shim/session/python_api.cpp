// A site hint that CPython calls as a built-in function, at a fraction of the cost of ctypes. It is for
// kernmark's own Python package, and uses two functions of CPython's stable ABI.
#define KERNMARK_BUILDING_SHIM
#include <kernmark/kernmark.h>

namespace {

long (*as_long)(void*) = nullptr;
void (*add_reference)(void*) = nullptr;

// A METH_O function that gives back its `self`. A negative index ends the site.
void* site_hint(void* self, void* index) {
  const long number = as_long(index);
  number < 0 ? kernmark_site_end() : kernmark_site_begin(static_cast<unsigned>(number));
  add_reference(self);
  return self;
}

}  // namespace

// Takes PyLong_AsLong and Py_IncRef, and gives the function for a PyMethodDef.
extern "C" [[gnu::visibility("default")]] void* kernmark_python_site_hint(long (*to_long)(void*),
                                                                          void (*reference)(void*)) {
  as_long = to_long;
  add_reference = reference;
  return reinterpret_cast<void*>(site_hint);
}
