"""The preloaded shim's C API; see include/kernmark/kernmark.h."""

from __future__ import annotations

import functools
from typing import Any

SCOPE_LEVEL = 3
BUFFER_LEVEL = 4
SITE_END = -1

_HINT_NAME = b"kernmark_site"
_METH_O = 8


@functools.cache
def library() -> Any:
    """None without the shim."""
    import ctypes  # not at start-up, which every Python process under `kernmark run` goes through

    # PyDLL keeps the GIL, which costs less than these calls would gain by releasing it.
    process = ctypes.PyDLL(None)
    if not hasattr(process, "kernmark_python_scope_push"):
        return None
    process.kernmark_python_scope_push.argtypes = [ctypes.c_char_p, ctypes.c_double, ctypes.c_double, ctypes.c_uint64]
    process.kernmark_program_find.restype = ctypes.c_void_p
    process.kernmark_program_begin.argtypes = [ctypes.c_void_p]
    process.kernmark_recording_next_period.restype = process.kernmark_recording_stop.restype = ctypes.c_char_p
    for name in ("python_scope_push", "scope_pop", "program_begin", "program_end"):
        getattr(process, f"kernmark_{name}").restype = None
    return process


@functools.cache
def site_hint() -> Any:
    """Takes a site's number, or SITE_END. It is a built-in function, since a step calls it at every site."""
    import ctypes

    python, make = ctypes.PyDLL(None), library().kernmark_python_site_hint
    make.restype = ctypes.c_void_p
    python.PyMem_RawCalloc.restype = ctypes.POINTER(ctypes.c_void_p)
    python.PyCFunction_NewEx.restype = ctypes.py_object
    # A PyMethodDef, which must outlive the function: its name, its code, METH_O, and no docstring.
    definition = python.PyMem_RawCalloc(ctypes.c_size_t(4), ctypes.c_size_t(ctypes.sizeof(ctypes.c_void_p)))
    definition[0] = ctypes.cast(ctypes.c_char_p(_HINT_NAME), ctypes.c_void_p)
    definition[1] = make(python.PyLong_AsLong, python.Py_IncRef)
    definition[2] = _METH_O
    return python.PyCFunction_NewEx(definition, ctypes.py_object(None), None)


def encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")
