"""An FX graph reduced to what says where its ops came from.

Inductor's caches give one wrapper to all graphs that compute the same thing, whichever layer or model they belong to.
Such graphs have their ops in the same order, so an op's position links its origin in one to its origin in another.
"""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kernmark.live.pytorch.fx_origins import Origin, is_inside, origin_of, without_numbers

_NO_ORIGIN = Origin("", "")


@dataclass
class Op:
    name: str
    #: The positions of the ops that it reads, counted back from its own.
    inputs: list[int]
    #: As the node itself has it, and passes it on to the code that is generated from it.
    origin: Origin
    #: Every place in the model where that code may run.
    places: list[Origin]


class Outline:
    """The ops of a graph in order, with those of its subgraphs at each call."""

    def __init__(self, graph_module: Any) -> None:
        self.ops = _ops_of(graph_module)
        structure = repr([(op.name, op.inputs) for op in self.ops])
        #: Equal for graphs whose ops correspond by position.
        self.signature = hashlib.sha256(structure.encode(errors="replace")).hexdigest()[:16]
        #: Whether it may run in the place of another piece.
        self.is_shared = False

    def place_in(self, whole: Outline | None) -> None:
        """For a graph that a backend cut from a larger one. It may use the result for every piece that is alike."""
        names = [op.name for op in self.ops]
        others = whole.ops if whole else []
        all_names = [op.name for op in others]
        starts = range(len(others) - len(names) + 1)
        twins = [
            others[start : start + len(names)] for start in starts if all_names[start : start + len(names)] == names
        ]
        if any([op.origin for op in twin] == [op.origin for op in self.ops] for twin in twins):
            self.is_shared = len(twins) > 1
            for position, op in enumerate(self.ops):
                op.places = list({place for twin in twins for place in twin[position].places})
        elif not others or not {op.origin.module for op in others} <= {op.origin.module for op in self.ops} | {""}:
            # The backend has rewritten the piece, so its twins cannot be found. They are most likely other layers.
            self.is_shared = True
            for op in self.ops:
                op.places = [Origin(without_numbers(module), source) for module, source in op.places]


def _name_of(node: Any) -> str:
    """The same in every process, which the repr of a function is not."""
    target = node.target
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)


def _subgraphs(graph_module: Any, node: Any) -> Iterator[Any]:
    for argument in node.all_input_nodes:
        if argument.op == "get_attr" and hasattr(inner := operator.attrgetter(argument.target)(graph_module), "graph"):
            yield inner


def _ops_of(graph_module: Any) -> list[Op]:
    # Backends move `getitem` about when they cut a graph.
    nodes = [node for node in graph_module.graph.nodes if node.op.startswith("call") and _name_of(node) != "getitem"]
    origins = {node: origin_of(node) or _NO_ORIGIN for node in nodes}
    callers: dict[int, list[Origin]] = {}
    for node in nodes:
        for subgraph in _subgraphs(graph_module, node):
            callers.setdefault(id(subgraph), []).append(origins[node])

    ops: list[Op] = []
    positions = {node: position for position, node in enumerate(nodes)}
    for node in nodes:
        inputs = [positions[node] - positions[each] for each in node.all_input_nodes if each in positions]
        call = Op(_name_of(node), inputs, origins[node], [origins[node]])
        ops.append(call)
        for subgraph in _subgraphs(graph_module, node):
            inner = _ops_of(subgraph)
            if len(sharers := callers[id(subgraph)]) > 1:
                call.places = sharers
                for op in inner:
                    op.places = [_moved(place, call.origin, sharers) for place in op.places]
            ops += inner
    return ops


def _moved(place: Origin, caller: Origin, callers: list[Origin]) -> Origin:
    """A subgraph that several layers call, such as a nested compile region, has the paths of the traced one."""
    homes = [each.module for each in callers if each.module and is_inside(place.module, each.module)]
    if not homes or not caller.module:
        return Origin(caller.module, place.source)
    return Origin(caller.module + place.module[len(max(homes, key=len)) :], place.source)
