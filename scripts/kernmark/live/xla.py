"""JAX: has XLA dump each module as it is compiled, and maps the dump before the module first runs."""

from __future__ import annotations

import functools
import sys
import tempfile
from pathlib import Path
from typing import Any

from kernmark.emitters import xla
from kernmark.live.output import harmless, publish, say_once

_NO_MAP = "some XLA modules have no map"


def install() -> None:
    compiler: Any = sys.modules["jax._src.compiler"]
    compile_and_load = compiler.backend_compile_and_load

    @functools.wraps(compile_and_load)
    def compile_and_describe(*arguments: Any, **keywords: Any) -> Any:
        options = next(
            (value for value in (*arguments, *keywords.values()) if hasattr(value, "executable_build_options")), None
        )
        if options is None:
            say_once(_NO_MAP, "this JAX passes no compile options")
            return compile_and_load(*arguments, **keywords)
        # Set for this call alone, after JAX has computed its cache key, and whatever XLA_FLAGS holds.
        debug = options.executable_build_options.debug_options
        users_folder = debug.xla_dump_to
        with tempfile.TemporaryDirectory(prefix="kernmark-xla-") as scratch:
            debug.xla_dump_to = users_folder or scratch
            try:
                executable = compile_and_load(*arguments, **keywords)
            finally:
                debug.xla_dump_to = users_folder
            with harmless(_NO_MAP):
                _describe(Path(users_folder or scratch))
        return executable

    compiler.backend_compile_and_load = compile_and_describe
    if read_cached := getattr(compiler, "_cache_read", None):

        @functools.wraps(read_cached)
        def read_and_tell(*arguments: Any, **keywords: Any) -> Any:
            found = read_cached(*arguments, **keywords)
            if found[0] is not None:
                say_once("modules from JAX's persistent cache have no map; set JAX_ENABLE_COMPILATION_CACHE=false")
            return found

        compiler._cache_read = read_and_tell


_described: set[Path] = set()


def _describe(folder: Path) -> None:
    for sequence in sorted(set(folder.glob(f"*{xla.SEQUENCE}")) - _described):
        _described.add(sequence)
        made = xla.read_module(sequence)
        if not made.is_empty():
            publish(made, "xla")
