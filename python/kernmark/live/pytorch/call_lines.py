"""The lines on which a model calls its modules, from its source. Compiled code leaves no frame of the model's."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import textwrap
from typing import Any

from kernmark.emitters.files import source_line
from kernmark.live import engines

#: The file and the line for each child of an engine's classes. The tracker reads it, for what runs between the pieces.
BY_CLASS: dict[type, dict[str, tuple[str, int]]] = {}


def _forward_of(module: Any) -> Any:
    return inspect.unwrap(type(module).forward)


def _is_of_model(forward: Any) -> bool:
    return hasattr(forward, "__code__") and engines.defines_model(forward.__code__.co_filename)


@functools.cache
def _calls_in(forward: Any) -> dict[str, tuple[str, int]]:
    """The line on which the method calls each child, where that is only one."""
    try:
        lines, first = inspect.getsourcelines(forward)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):
        return {}
    calls: dict[str, set[int]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (called := re.fullmatch(r"self\.(\w+)", ast.unparse(node.func))):
            calls.setdefault(called[1], set()).add(first + node.lineno - 1)
    return {
        child: (forward.__code__.co_filename, min(numbers)) for child, numbers in calls.items() if len(numbers) == 1
    }


def note_classes_of(model: Any) -> None:
    for kind, module in {type(each): each for each in model.modules()}.items():
        if _is_of_model(forward := _forward_of(module)):
            BY_CLASS[kind] = _calls_in(forward)


def line_that_calls(path: str, model: Any) -> str | None:
    parts = path.split(".")
    forwards = [_forward_of(model.get_submodule(".".join(parts[:depth]))) for depth in range(len(parts))]
    depth = max((depth for depth, each in enumerate(forwards) if _is_of_model(each)), default=len(parts) - 1)
    line = _calls_in(forwards[depth]).get(parts[depth])
    return source_line(*line) if line else None
