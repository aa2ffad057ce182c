"""Places a compiled piece's sites in the model by the weights that a call is given.

A serving engine cuts the model into pieces, compiles one, and runs it for all that are alike. From a warm cache, it
does not even trace them. No module is called then, so neither the graph nor the stack tells the layer.
"""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import os
import re
import sys
import weakref
from collections.abc import Callable
from typing import Any

from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.live.output import say_once, warn_on_error
from kernmark.live.pytorch import call_lines
from kernmark.live.pytorch.fx_origins import common_module, module_path, scope_of
from kernmark.maps import Program

#: No model has more layers. A piece that gets new weights in every call must not get a map for each.
_MOST_LAYERS = 1024


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


class DataFlow:
    """Which arguments each of a wrapper's sites is given, and which sites pass buffers to one another."""

    def __init__(self, wrapper: Wrapper) -> None:
        functions = wrapper.functions_entered()
        match functions["call"].body:
            case [ast.Assign(targets=[ast.Tuple(elts=targets)]), *_]:
                positions = {ast.unparse(target): position for position, target in enumerate(targets)}
            case _:
                positions = {}
        #: A buffer that has taken over another's memory, which it may then change in place.
        self._reused: dict[str, str] = {}
        views: dict[str, str] = {}
        nodes = [node for function in functions.values() for node in ast.walk(function)]
        deletions = {node.lineno for node in nodes if isinstance(node, ast.Delete)}
        for node in nodes:
            if isinstance(node, ast.Assign) and node not in wrapper.statements and len(node.targets) == 1:
                new, old = ast.unparse(node.targets[0]), sorted(filter(_is_buffer, _names_in(node.value)))
                if _is_buffer(new) and len(old) == 1:
                    (self._reused if node.lineno in deletions else views)[new] = views.get(old[0], old[0])
        names = [_names_in(statement) for statement in wrapper.statements]
        self.arguments = [[positions[name] for name in each if name in positions] for each in names]
        self._buffers = [{views.get(name, name) for name in each if _is_buffer(name)} for each in names]

    def neighbours(self, site: int, direction: int) -> set[int]:
        """The nearest sites before or after it that use one of its buffers."""
        others = range(site + direction, len(self._buffers) if direction > 0 else -1, direction)
        own = self._buffers[site]
        renamed = {new if direction > 0 else old for new, old in self._reused.items() if {new, old} & own} - own
        for buffers in (own, renamed):
            nearest = (next((other for other in others if name in self._buffers[other]), None) for name in buffers)
            if found := {other for other in nearest if other is not None}:
                return found
        return set()


def _is_buffer(name: str) -> bool:
    return re.fullmatch(r"buf\d+", name) is not None


def _running_module() -> Any:
    """The one to which the tracker joins a compiled graph's paths. None if the graph is a plain function's."""
    torch = sys.modules["torch"]
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        found = frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None
        if isinstance(found, torch.nn.Module) and not type(found).__module__.startswith(("torch._", "torch.fx.")):
            return found
    return None


def _name_in(argument: Any) -> str | None:
    """An engine's custom op is given its layer's name, and looks the weights up by that."""
    name = getattr(argument, "__dict__", {}).get("value")
    return name if isinstance(name, str) else None


def _owners_of(arguments: list[Any], model: Any) -> dict[int, list[str]]:
    """By position. A tensor that several modules share has them all."""
    owners: dict[int, list[str]] = {}
    modules = dict(model.named_modules(remove_duplicate=False))
    for path, module in modules.items():
        for tensor in itertools.chain(module._parameters.values(), module._buffers.values()):
            if tensor is not None:
                owners.setdefault(id(tensor), []).append(path)

    def owners_of(argument: Any) -> list[str]:
        # Such a name begins at the outermost module.
        parts = (_name_in(argument) or "").split(".")
        tails = (".".join(parts[start:]) for start in range(len(parts)))
        return owners.get(id(argument)) or [tail for tail in tails if tail and tail in modules][:1]

    return {position: found for position, argument in enumerate(arguments) if (found := owners_of(argument))}


class _Layer:
    """The modules of a piece's sites, in one call."""

    def __init__(self, flow: DataFlow, owners: dict[int, list[str]]) -> None:
        self._flow = flow
        self.weights = [[owners[at] for at in positions if at in owners] for positions in flow.arguments]
        self._own = [[paths[0] for paths in each if len(paths) == 1] for each in self.weights]

    def _next_to(self, site: int, direction: int) -> list[str]:
        """The modules of the nearest sites with weights, along the flow of data."""
        found: list[str] = []
        seen, reached = {site}, {site}
        while reached := {other for each in reached for other in self._flow.neighbours(each, direction)} - seen:
            seen |= reached
            found += [path for each in reached for path in self._own[each]]
            reached = {each for each in reached if not self._own[each]}
        return found

    def module_of(self, site: int) -> tuple[str, bool]:
        """The module, and whether the site is known to be in it, and not just next to it."""
        if self._own[site]:
            return common_module(self._own[site]), True
        before, after = self._next_to(site, -1), self._next_to(site, 1)
        near = common_module(before + after)
        # All layers share one rotary embedding, which has a name in each.
        if self.weights[site] and near:
            closeness = {path: len(common_module([path, near])) for path in self.weights[site][0]}
            return common_module([path for path, each in closeness.items() if each == max(closeness.values())]), True
        return near, bool(before and after)


def _place(program: Program, layer: _Layer, model: Any) -> None:
    """What a trace has said of a site stays, where it says more. Its paths have no numbers."""
    for index, site in enumerate(program.sites):
        path, is_inside = layer.module_of(index)
        scope = scope_of([module_path(f"self.{path}")])
        agreed = len(os.path.commonprefix([[re.sub(r"\.\d+$", "", name) for name in scope], site.scope]))
        site.scope = scope if is_inside and agreed < len(scope) else scope[:agreed] + site.scope[agreed:]
        if is_inside and path and layer.weights[index] and not site.source:
            site.set_source(call_lines.line_that_calls(path, model))


class ProgramByWeights:
    """Gives the shim's program for a call's arguments. It keeps no weight alive.

    `publish` is given a function that places a copy of the piece's program.
    """

    def __init__(
        self, flow: DataFlow, publish: Callable[[Callable[[Program], None]], int], fallback: int, was_traced: bool
    ) -> None:
        self._flow = flow
        self._was_traced = was_traced
        self._publish = publish
        self._fallback = fallback
        self._positions: list[int] = []
        self._programs: dict[tuple[object, ...], tuple[int, list[weakref.ref[Any]]]] = {}

    def _key(self, arguments: list[Any]) -> tuple[object, ...]:
        return tuple(_name_in(arguments[at]) or id(arguments[at]) for at in self._positions)

    def __call__(self, arguments: list[Any]) -> int:
        known = self._programs.get(self._key(arguments))
        if known and all(weight() is not None for weight in known[1]):
            return known[0]
        program = self._fallback
        if len(self._programs) < _MOST_LAYERS:
            with warn_on_error("some shared pieces of a graph have no layer numbers"):
                program = self._learn(arguments)
            weights = [weakref.ref(arguments[at]) for at in self._positions if not _name_in(arguments[at])]
            self._programs[self._key(arguments)] = program, weights
        return program

    def _learn(self, arguments: list[Any]) -> int:
        model = _running_module()
        owners = {} if model is None else _owners_of(arguments, model)
        self._positions = self._positions or list(owners)
        if not owners:
            if not self._was_traced:
                say_once("a compiled graph was loaded without being traced, and has no weights that tell its modules")
            return self._fallback
        call_lines.note_classes_of(model)
        return self._publish(functools.partial(_place, layer=_Layer(self._flow, owners), model=model))
