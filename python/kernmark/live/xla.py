"""JAX: has XLA dump each module as it is compiled, and maps the dump before the module first runs."""

from __future__ import annotations

import contextlib
import functools
import sys
import tempfile
from pathlib import Path
from typing import Any

from kernmark.emitters import xla
from kernmark.live.output import harmless, publish, say_once, say_problems

_NO_MAP = "some XLA modules have no map"


def install() -> None:
    compiler: Any = sys.modules["jax._src.compiler"]
    compile_and_load = compiler.backend_compile_and_load

    @functools.wraps(compile_and_load)
    def compile_and_describe(*arguments: Any, **keywords: Any) -> Any:
        undo = contextlib.ExitStack()
        folder = None
        with harmless(_NO_MAP):
            folder = _ask_for_dump([*arguments, *keywords.values()], undo)
        try:
            executable = compile_and_load(*arguments, **keywords)
            if folder:
                _describe(folder)
            return executable
        finally:
            with harmless("XLA's dump was not cleared away"):
                undo.close()

    compiler.backend_compile_and_load = compile_and_describe
    if read_cached := getattr(compiler, "_cache_read", None):

        @functools.wraps(read_cached)
        def read_and_tell(*arguments: Any, **keywords: Any) -> Any:
            found = read_cached(*arguments, **keywords)
            with harmless("modules from JAX's persistent cache may have no map"):
                if found[0] is not None:
                    say_once("modules from JAX's persistent cache have no map; set JAX_ENABLE_COMPILATION_CACHE=false")
            return found

        compiler._cache_read = read_and_tell


def _ask_for_dump(arguments: list[Any], undo: contextlib.ExitStack) -> Path:
    """For this call alone, after JAX has computed its cache key, and whatever XLA_FLAGS holds."""
    options = next((value for value in arguments if hasattr(value, "executable_build_options")), None)
    if options is None:
        raise LookupError("this JAX passes no compile options")
    debug = options.executable_build_options.debug_options
    if not debug.xla_dump_to:
        scratch = undo.enter_context(tempfile.TemporaryDirectory(prefix="kernmark-xla-", ignore_cleanup_errors=True))
        debug.xla_dump_to = scratch
        undo.callback(setattr, debug, "xla_dump_to", "")
    return Path(debug.xla_dump_to)


_described: set[Path] = set()


def _describe(folder: Path) -> None:
    sequences: list[Path] = []
    with harmless(_NO_MAP):
        sequences = sorted(set(folder.glob(f"*{xla.SEQUENCE}")) - _described)
        # XLA names a GPU module's HLO by its architecture. Only those have thunks.
        if not any(folder.glob(f"*{xla.SEQUENCE}")) and any(folder.glob("*gpu_after_optimizations.txt")):
            say_once(_NO_MAP, f"this XLA dumps no *{xla.SEQUENCE}")
    _described.update(sequences)
    for sequence in sequences:
        with harmless(_NO_MAP):
            made = xla.read_module(sequence)
            say_problems(made.problems)
            if not made.is_empty():
                publish(made, "xla")
