"""Serving engines. Each has a file here, which says where its parts are, and marks its steps."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kernmark import shim
from kernmark.live.output import warn_on_error

_NO_STEPS = "the engine's steps are not marked"


class Layout(NamedTuple):
    """Places in an engine's package: files or folders, and after a colon a single function."""

    #: The models' own code. What it calls in the engine only passes through.
    models: tuple[str, ...]
    #: Outside the model, these prepare a step's input, or sample its tokens.
    input: tuple[str, ...]
    sampling: tuple[str, ...]


@functools.cache
def installed() -> dict[str, Layout]:
    """By each package's folder. An engine may start CUDA while it is being imported, so this does not wait for that."""
    found = {}
    for name in ("vllm", "sglang"):
        with warn_on_error(f"{name}'s parts are not known"):
            spec = importlib.util.find_spec(name)
            for folder in (spec and spec.submodule_search_locations) or ():
                found[folder + os.sep] = importlib.import_module(f"{__name__}.{name}").LAYOUT
    return found


def model_paths() -> tuple[str, ...]:
    return tuple(folder + place for folder, layout in installed().items() for place in layout.models)


def defines_model(file: str) -> bool:
    return file.startswith(model_paths())


class Batch(NamedTuple):
    """What one step does. analysis/steps/batch.cpp reads its text."""

    requests: int
    tokens: int
    #: With those that only fill a CUDA graph's size.
    padded: int
    #: How many of the requests are past their prompts, and how many such must wait for a later step.
    decoding: int
    waiting: int = 0
    #: The weights and the KV cache that a decode step must read, or 0 if that is not known.
    read_bytes: int = 0

    def __str__(self) -> str:
        phase = "decode" if self.decoding == self.requests else "mixed" if self.decoding else "prefill"
        return " ".join([phase, *(f"{key}={value}" for key, value in zip(self._fields, self, strict=True) if value)])


def begin_step(describe: Callable[[], Batch]) -> None:
    with warn_on_error(_NO_STEPS):
        shim.library().kernmark_python_engine_step(str(describe()).encode())


def begin_idling() -> None:
    shim.library().kernmark_python_engine_step(None)


def padded_to(sizes: Sequence[int], count: int) -> int:
    return min((size for size in sizes if size >= count), default=count)


def bytes_of_weights(model: Any) -> int:
    """Of an input embedding, a step reads only a few rows."""
    modules = (each for each in model.modules() if type(each).__name__ != "VocabParallelEmbedding")
    weights = {id(weight): weight for each in modules for weight in each.parameters(recurse=False)}
    return sum(weight.nbytes for weight in weights.values())


def wrap(owner: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Puts the decorated function in the place of a method, which it is given first."""
    method = getattr(owner, name)

    def install(around: Callable[..., Any]) -> None:
        @functools.wraps(method)
        def wrapped(*arguments: Any, **keywords: Any) -> Any:
            return around(method, *arguments, **keywords)

        if shim.library():
            setattr(owner, name, wrapped)

    return install
