/* The calls that Python makes at every site or frame, as built-in functions. ctypes costs several times as
 * much. Each has the name and the arguments of the C API's, with handles as integers, so that ctypes can
 * stand in for this module. It uses only the stable ABI, so one build serves every CPython from 3.10 on. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <kernmark/kernmark.h>

/* A negative number ends the site. */
static PyObject* site(PyObject* Py_UNUSED(module), PyObject* number) {
  const long index = PyLong_AsLong(number);
  if (index == -1 && PyErr_Occurred()) return NULL;
  index < 0 ? kernmark_site_end() : kernmark_site_begin((unsigned)index);
  Py_RETURN_NONE;
}

static PyObject* frame_enter(PyObject* Py_UNUSED(module), PyObject* handle) {
  const kernmark_frame* frame = PyLong_AsVoidPtr(handle);
  if (!frame && PyErr_Occurred()) return NULL;
  kernmark_frame_enter(frame);
  Py_RETURN_NONE;
}

static PyObject* frame_leave(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  kernmark_frame_leave();
  Py_RETURN_NONE;
}

static PyObject* path_save(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  return PyLong_FromVoidPtr((void*)kernmark_path_save());
}

static PyObject* path_restore(PyObject* Py_UNUSED(module), PyObject* handle) {
  const kernmark_path* path = PyLong_AsVoidPtr(handle);
  if (!path && PyErr_Occurred()) return NULL;
  kernmark_path_restore(path);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"kernmark_site", site, METH_O, NULL},
    {"kernmark_frame_enter", frame_enter, METH_O, NULL},
    {"kernmark_frame_leave", frame_leave, METH_NOARGS, NULL},
    {"kernmark_path_save", path_save, METH_NOARGS, NULL},
    {"kernmark_path_restore", path_restore, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kernmark_extension",
                                 .m_methods = functions};

/* NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name. */
PyMODINIT_FUNC PyInit_kernmark_extension(void) { return PyModuleDef_Init(&definition); }
