"""PyTorch Inductor: a map, and hints, for each wrapper as it is compiled or loaded from the cache."""

from __future__ import annotations

import copy
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from kernmark import shim
from kernmark.emitters.files import read_text
from kernmark.emitters.inductor.cpp_wrapper import is_cpp_wrapper, read_jit_wrapper
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.live.output import publish, say_problems, warn_on_error
from kernmark.live.pytorch import inductor_cache, inductor_origins, inductor_requests, inductor_schedule
from kernmark.live.pytorch.fx_outline import Outline
from kernmark.live.pytorch.inductor_hints import Hints, ProgramHints
from kernmark.live.pytorch.inductor_kernels import ask_module
from kernmark.live.pytorch.inductor_weights import DataFlow, ProgramByWeights
from kernmark.maps import Map, Program

_NO_MAP = "some Inductor graphs have no map"


def install() -> None:
    code_cache = sys.modules["torch._inductor.codecache"].PyCodeCache
    load = code_cache.load_by_key_path.__func__

    @functools.wraps(load)
    def load_and_describe(*arguments: Any, **keywords: Any) -> Any:
        module = load(*arguments, **keywords)
        # Kernels are loaded this way too.
        with warn_on_error(_NO_MAP):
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
    if not inductor_origins.is_of_model(text):
        return
    program, wrapper, request = Program(""), None, inductor_requests.current_request()
    with warn_on_error(_NO_MAP):
        if is_cpp_wrapper(text):
            program, problems = read_jit_wrapper(text, path)
        else:
            wrapper = Wrapper(text, path, functools.partial(ask_module, module))
            program, problems = wrapper.program(), wrapper.problems
        say_problems(problems)
    work = None
    with warn_on_error(inductor_requests.WITHOUT_ORIGINS):
        work = inductor_origins.work_of(program, wrapper.subgraph_results if wrapper else {}, path, request)
    if not program.sites:
        return
    if request.frame and request.piece:
        program.name = request.frame.name
    with warn_on_error(inductor_requests.WITHOUT_ORIGINS):
        if work and request.piece:
            inductor_origins.add_origins(program, work, request.piece, request.frame.root if request.frame else "")
    _map_and_hint(module, wrapper, program, request.piece)


def _map_and_hint(module: ModuleType, wrapper: Wrapper | None, program: Program, piece: Outline | None) -> None:
    hints: Hints | ProgramHints | None = None
    flow = None
    with warn_on_error("some Inductor graphs get no hints, so their sites are inferred from order"):
        flow = DataFlow(wrapper) if wrapper and (not piece or piece.is_shared) else None
        hints = Hints(module, wrapper, program) if wrapper else ProgramHints(module)
    if not hints or not shim.shows_any("program", "phase", "scope", "buffer"):
        program.hinted = hints is not None
        publish(Map([program]), "inductor")
        return

    def publish_layer(place: Callable[[Program], None]) -> int:
        place(placed := copy.deepcopy(program))
        return _publish_hinted(placed)

    # Publishing changes a program's paths.
    found = _publish_hinted(copy.deepcopy(program) if flow else program)
    hints.install(
        ProgramByWeights(flow, publish_layer, found, was_traced=piece is not None) if flow else lambda _: found
    )


def _publish_hinted(program: Program) -> int:
    program.hinted = True
    map_file = os.fsencode(publish(Map([program]), "inductor"))
    found: int = shim.library().kernmark_program_find(shim.encoded(program.name), None, map_file)
    return found
