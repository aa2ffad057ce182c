"""The preloaded shim's C API; see include/kernmark/kernmark.h."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import types
from typing import Any

#: The header's numbers for levels and for kinds of frames. They are part of the C API, and never change.
LEVELS = {"program": 1, "phase": 2, "scope": 3, "buffer": 4, "kernel": 5}
FRAME_KINDS = {"user": 1, "program": 2, "phase": 3, "module": 4, "op": 5, "function": 6}
SITE_END = -1


@functools.cache
def library() -> Any:
    """The shim through ctypes, for calls that are seldom made. None without the shim."""
    import ctypes  # not at start-up, which every Python process under `kernmark run` goes through
    from ctypes import c_char_p, c_double, c_int, c_uint64, c_void_p

    # PyDLL keeps the GIL, which costs less than these calls would gain by releasing it.
    process = ctypes.PyDLL(None)
    if not hasattr(process, "kernmark_python_extension"):
        return None
    signatures: dict[str, tuple[Any, ...]] = {
        "python_extension": (c_char_p,),
        "services": (c_void_p,),
        "python_scope_push": (None, c_char_p, c_double, c_double, c_uint64),
        "python_site_work": (None, c_double, c_double, c_char_p, c_char_p),
        "python_helpers_begin": (None, c_void_p, c_void_p),
        "python_helpers_end": (None,),
        "python_map_written": (None, c_char_p),
        "python_engine_step": (None, c_char_p),
        "frame_make": (c_void_p, c_int, c_char_p),
        "frame_enter": (None, c_void_p),
        "frame_leave": (None,),
        "path_save": (c_void_p,),
        "path_restore": (None, c_void_p),
        "step": (None,),
        "program_find": (c_void_p, c_char_p, c_char_p, c_char_p),
        "program_begin": (None, c_void_p),
        "program_end": (None,),
        "site_begin": (None, c_int),
        "site_end": (None,),
        "recording_next_period": (c_char_p,),
        "recording_stop": (c_char_p,),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(process, f"kernmark_{name}")
        function.restype, function.argtypes = result, arguments
    return process


def extension(name: str, folder: str | None = None) -> Any:
    """One of the extensions that were built with the shim, and lie beside it."""
    from importlib.machinery import ExtensionFileLoader, ModuleSpec
    from importlib.util import module_from_spec

    if "t" in sys.abiflags:
        raise ImportError("a free-threaded Python has no stable ABI")
    folder = folder or os.path.dirname(os.fsdecode(library().kernmark_python_extension()))
    loader = ExtensionFileLoader(name, os.path.join(folder, f"{name}.abi3.so"))
    module = module_from_spec(ModuleSpec(name, loader, origin=loader.path))
    loader.exec_module(module)
    return module


@functools.cache
def fast() -> Any:
    """The calls that are made at every site or frame. It needs the shim.

    They come from the extension, or from ctypes where that cannot be loaded.
    """
    with contextlib.suppress(ImportError):
        return extension("kernmark_extension")
    slow = library()
    return types.SimpleNamespace(
        kernmark_site=lambda index: slow.kernmark_site_end() if index < 0 else slow.kernmark_site_begin(index),
        kernmark_frame_enter=slow.kernmark_frame_enter,
        kernmark_frame_leave=slow.kernmark_frame_leave,
        kernmark_path_save=lambda: slow.kernmark_path_save() or 0,
        kernmark_path_restore=slow.kernmark_path_restore,
    )


def site_hint() -> Any:
    """Takes a site's number, or SITE_END."""
    return fast().kernmark_site


def shows_any(*levels: str) -> bool:
    """Whether one of these levels gets ranges."""
    return library() is not None and any(library().kernmark_level_is_on(LEVELS[level]) for level in levels)


def encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")
