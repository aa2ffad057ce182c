"""PyTorch Inductor: a map, and hints, for each wrapper as it is compiled or loaded from the cache."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from kernmark.emitters.files import read_text
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.live import inductor_cache, inductor_hints, inductor_origins, inductor_requests, inductor_schedule
from kernmark.live.inductor_kernels import ask_module
from kernmark.live.output import harmless, publish, say_problems
from kernmark.maps import Map, Program

_NO_MAP = "some Inductor graphs have no map"


def install() -> None:
    code_cache = sys.modules["torch._inductor.codecache"].PyCodeCache
    load = code_cache.load_by_key_path.__func__

    @functools.wraps(load)
    def load_and_describe(*arguments: Any, **keywords: Any) -> Any:
        module = load(*arguments, **keywords)
        # Kernels are loaded this way too.
        with harmless(_NO_MAP):
            if hasattr(module, "call") and not hasattr(module, "_kernmark_seen"):
                module._kernmark_seen = True
                _describe(module)
        return module

    code_cache.load_by_key_path = classmethod(load_and_describe)
    for part in (inductor_requests, inductor_schedule, inductor_cache):
        part.install()


def _describe(module: ModuleType) -> None:
    path = Path(module.__file__ or "")
    text = read_text(path)
    # Inductor also loads small wrappers of its own, to time fusions.
    if "AOT ID:" not in text:
        return
    program = Program("")
    with harmless(_NO_MAP):
        wrapper = Wrapper(text, path, functools.partial(ask_module, module))
        program = wrapper.program()
        say_problems(wrapper.problems)
    with harmless(inductor_requests.WITHOUT_ORIGINS):
        inductor_origins.add_origins(program, path, inductor_requests.current_request())
    if not program.sites:
        return
    # Until hints are in place, the shim must infer the program.
    hints = None
    with harmless("some Inductor graphs get no hints, so their sites are inferred from order"):
        hints = inductor_hints.Hints(module, wrapper, program)
        program.hinted = True
    map_file = publish(Map([program]), "inductor")
    if hints:
        hints.install(map_file)
