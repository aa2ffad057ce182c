"""PyTorch Inductor: a map, and hints, for each wrapper as it is compiled or loaded from the cache."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from kernmark.emitters.files import read_text
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.live import inductor_hints, inductor_origins
from kernmark.live.imports import after_import
from kernmark.live.output import harmless, publish
from kernmark.maps import Map

_WITHOUT_ORIGINS = (
    "this PyTorch lacks a hook for module paths and source lines; labels come from the wrapper's text alone"
)


def install() -> None:
    code_cache = sys.modules["torch._inductor.codecache"].PyCodeCache
    load = code_cache.load_by_key_path.__func__

    @functools.wraps(load)
    def load_and_describe(*arguments: Any, **keywords: Any) -> Any:
        module = load(*arguments, **keywords)
        # Kernels are loaded this way too.
        if hasattr(module, "call") and not hasattr(module, "_kernmark_seen"):
            module._kernmark_seen = True
            with harmless("some Inductor graphs have no map"):
                _describe(module)
        return module

    code_cache.load_by_key_path = classmethod(load_and_describe)
    after_import("torch._inductor.scheduler", _watch_scheduler)


def _watch_scheduler() -> None:
    with harmless(_WITHOUT_ORIGINS):
        scheduler_class = sys.modules["torch._inductor.scheduler"].Scheduler
        generate = scheduler_class.codegen

        @functools.wraps(generate)
        def generate_and_note(scheduler: Any, *arguments: Any, **keywords: Any) -> Any:
            result = generate(scheduler, *arguments, **keywords)
            with harmless(_WITHOUT_ORIGINS):
                inductor_origins.note_schedule(scheduler)
            return result

        scheduler_class.codegen = generate_and_note


def _describe(module: ModuleType) -> None:
    path = Path(module.__file__ or "")
    text = read_text(path)
    # Inductor also loads small wrappers of its own, to time fusions.
    if "AOT ID:" not in text:
        return
    wrapper = Wrapper(text, path, is_live=True)
    program = wrapper.program()
    if not program.sites:
        return
    with harmless(_WITHOUT_ORIGINS):
        inductor_origins.add_origins(program, wrapper, path)
    # Until hints are in place, the shim must infer the program.
    hints = None
    with harmless("some Inductor graphs get no hints, so their sites are inferred from order"):
        hints = inductor_hints.Hints(module, wrapper, program)
        program.hinted = True
    map_file = publish(Map([program]), "inductor")
    if hints:
        hints.install(map_file)
