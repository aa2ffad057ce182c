"""The preloaded shim's C API; see include/kernmark/kernmark.h."""

from __future__ import annotations

import functools
from typing import Any

SCOPE_LEVEL = 3
BUFFER_LEVEL = 4


@functools.cache
def library() -> Any:
    """None without the shim."""
    import ctypes  # not at start-up, which every Python process under `kernmark run` goes through

    # PyDLL keeps the GIL, which costs less than these calls would gain by releasing it.
    process = ctypes.PyDLL(None)
    if not hasattr(process, "kernmark_scope_push"):
        return None
    process.kernmark_scope_push.argtypes = [ctypes.c_char_p, ctypes.c_double, ctypes.c_double]
    process.kernmark_program_find.restype = ctypes.c_void_p
    process.kernmark_program_begin.argtypes = [ctypes.c_void_p]
    for name in ("scope_push", "scope_pop", "program_begin", "program_end", "site_begin", "site_end"):
        getattr(process, f"kernmark_{name}").restype = None
    return process


def encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")
