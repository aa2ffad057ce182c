"""The `stream` phase, which has each function's dispatches in order, with their bindings."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from kernmark.emitters.files import read_dump
from kernmark.emitters.iree.locations import Locations
from kernmark.emitters.iree.names import INITIALIZE, INITIALIZERS, summary_of
from kernmark.flow import FlowBuilder, Span
from kernmark.maps import LIBRARY_CALL, InputError, Program, Site

_FUNCTION = re.compile(r'util\.func (public |private )?@"?([^("]+)"?\(')
_DISPATCH = re.compile(r'stream\.cmd\.dispatch \{?@\S+?::@"?([\w$.]+)')
_COMMAND = re.compile(r"(?:%.*? = )?stream\.cmd\.(\w+)")
_COMMANDS_WITHOUT_KERNELS = (
    "execute",
    "serial",
    "concurrent",
    "copy",
    "fill",
    "flush",
    "invalidate",
    "discard",
    "parameter",
)
_BRANCH = re.compile(r"cf\.(cond_br|br|switch) ")


@dataclass
class _Operation:
    text: str
    regions: list[list[_Operation]] = field(default_factory=list)
    closing: str = ""


def _read_operations(text: str, path: Path) -> list[_Operation]:
    """MLIR's printer opens regions at the ends of lines, and closes them at their starts."""
    root = _Operation("", [[]])
    open_operations = [root]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("}"):
            if len(open_operations) == 1:
                raise InputError(f"{path}:{number}: this brace closes nothing")
            operation = open_operations.pop()
            operation.closing = line
        else:
            operation = _Operation(line)
            open_operations[-1].regions[-1].append(operation)
        if line.endswith("{"):
            operation.regions.append([])
            open_operations.append(operation)
    if len(open_operations) > 1:
        raise InputError(f"{path}: the file ends inside a region; it was cut off")
    return root.regions[0]


def read_stream_phase(path: Path) -> list[Program]:
    text = read_dump(path)
    if "stream.cmd." not in text:
        raise InputError(
            f"{path}: this is not the stream phase; name the *.stream.mlir from --dump-compilation-phases-to"
        )
    members = [member for top in _read_operations(text, path) for region in top.regions for member in region]
    functions = {found[2]: member for member in members if (found := _FUNCTION.match(member.text))}
    entries = [(INITIALIZERS, INITIALIZE, [member for member in members if member.text.startswith("util.initializer")])]
    entries += [(name, "inference", [member]) for name, member in functions.items() if " private @" not in member.text]
    locations = Locations(text)
    programs = []
    try:
        for name, phase, operations in entries:
            walk = _Walk(functions, locations, path)
            programs.append(walk.flow.program(name, phase, walk.region(operations)))
    except RecursionError:
        raise InputError(f"{path}: its functions or locations are recursive, or nested too deeply") from None
    return [program for program in programs if program.sites]


class _Walk:
    def __init__(self, functions: dict[str, _Operation], locations: Locations, path: Path) -> None:
        self.flow = FlowBuilder()
        self._functions = functions
        self._locations = locations
        self._path = path
        self._resources: dict[str, str] = {}

    def region(self, operations: list[_Operation]) -> Span:
        first = len(self.flow)
        span = self.flow.sequence([self._operation(operation) for operation in operations])
        return self.flow.in_any_order(first) if any(_BRANCH.match(each.text) for each in operations) else span

    def _operation(self, operation: _Operation) -> Span:
        text = operation.text
        if dispatch := _DISPATCH.match(text):
            return self.flow.site(self._site(dispatch[1], operation))
        if (command := _COMMAND.match(text)) and command[1] not in _COMMANDS_WITHOUT_KERNELS:
            if command[1] not in ("collective", "call"):
                raise InputError(
                    f"{self._path}: kernmark does not know this form of stream.cmd.{command[1]}: {text[:200]}"
                )
            return self.flow.site(Site(LIBRARY_CALL, ops=[command[1]]))
        if (call := re.search(r'util\.call @"?([^("]+)', text)) and call[1] in self._functions:
            return self._operation(self._functions[call[1]])
        if "stream.cmd.execute" in text:
            self._resources = {inner: outer for outer, inner in re.findall(r"%([\w#.]+) as %(\w+)", text)}
        regions = [self.region(region) for region in operation.regions]
        if re.search(r"scf\.(for|while)\b", text):
            return self.flow.loop(self.flow.sequence(map(self.flow.optional, regions)))
        if re.search(r"scf\.(if|index_switch)\b|^(case \d+|default) \{", text):
            return self.flow.optional(self.flow.choice(regions))
        return self.flow.sequence(regions)

    def _site(self, kernel: str, dispatch: _Operation) -> Site:
        bindings = " ".join(binding.text for region in dispatch.regions for binding in region)
        written = [self._resources.get(name, name) for name in re.findall(r"\b(?:wo|rw) %(\w+)", bindings)]
        stack = self._locations.stack(dispatch.closing.partition(" loc(")[2])
        return Site(
            kernel,
            scope=[frame.name for frame in stack],
            buffers=[f"%{name}" for name in dict.fromkeys(written)],
            ops=[summary_of(kernel)],
            source=stack[-1].source if stack else None,
        )
