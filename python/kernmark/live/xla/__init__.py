"""JAX: has XLA dump each module as it is compiled or loaded, and maps the dump before the module first runs."""

from __future__ import annotations

import contextlib
import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernmark.emitters import xla
from kernmark.emitters.xla.memory import ASSIGNMENT
from kernmark.live.output import publish, say_once, say_problems, warn_on_error
from kernmark.live.xla import autotuner, cache, memory
from kernmark.maps import Map

_NO_MAP = "some XLA modules have no map"
#: The user's own dump folder keeps the files of earlier modules.
_described: set[Path] = set()


def install() -> None:
    compiler: Any = sys.modules["jax._src.compiler"]
    compile_and_load = autotuner.with_hints(compiler.backend_compile_and_load)
    compiler.backend_compile_and_load = _with_dump(compile_and_load, _describe_compiled)
    if read_cached := getattr(compiler, "_cache_read", None):
        compiler._cache_read = _with_dump(read_cached, _describe_cached)
    cache.keep_dumps_out(compiler)


def _with_dump(function: Any, describe: Callable[[Path, Any], None]) -> Any:
    """`describe` gets the dump's folder and the function's result."""

    @functools.wraps(function)
    def call_and_describe(*arguments: Any, **keywords: Any) -> Any:
        undo = contextlib.ExitStack()
        folder = None
        with warn_on_error(_NO_MAP):
            folder = _ask_for_dump([*arguments, *keywords.values()], undo)
        try:
            result = function(*arguments, **keywords)
            if folder:
                with warn_on_error(_NO_MAP):
                    describe(folder, result)
            return result
        finally:
            with warn_on_error("XLA's dump was not cleared away"):
                undo.close()

    return call_and_describe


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


def _new_files(folder: Path, ending: str) -> list[Path]:
    files = sorted(set(folder.glob(f"*{ending}")) - _described)
    _described.update(files)
    return files


def _publish(made: Map) -> None:
    say_problems(made.problems)
    if not made.is_empty():
        publish(made, "xla")


def _describe_compiled(folder: Path, _executable: Any) -> None:
    # XLA names a GPU module's HLO by its architecture. Only those have thunks.
    if not any(folder.glob(f"*{xla.SEQUENCE}")) and any(folder.glob("*gpu_after_optimizations.txt")):
        say_once(_NO_MAP, f"this XLA dumps no *{xla.SEQUENCE}")
    _new_files(folder, xla.METADATA)
    for sequence in _new_files(folder, xla.SEQUENCE):
        with warn_on_error(_NO_MAP):
            _publish(xla.read_module(sequence))
    for assignment in _new_files(folder, f"gpu_after_optimizations{ASSIGNMENT}"):
        with warn_on_error("the memory profile has XLA's pool, and not its buffers", costs_labels=False):
            memory.note_plan(assignment)


def _describe_cached(folder: Path, found: tuple[Any, Any]) -> None:
    if (executable := found[0]) is None:
        return
    listings = _new_files(folder, xla.METADATA)
    if not listings and executable.client.platform != "cpu":
        say_once("modules from JAX's persistent cache have no map", "set JAX_ENABLE_COMPILATION_CACHE=false")
    for listing in listings:
        with tempfile.NamedTemporaryFile("w", suffix=".txt", encoding="utf-8") as hlo:
            print(executable.hlo_modules()[0].to_string(), file=hlo, flush=True)
            _publish(xla.read_loaded_module(listing, Path(hlo.name)))
