"""What the optimised HLO says of each instruction: its phase, scopes, ops and source line."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from kernmark.emitters.brackets import split_outside_brackets
from kernmark.emitters.files import source_line
from kernmark.emitters.xla.costs import add_costs
from kernmark.maps import InputError, Site

_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%?([\w.-]+) = ")
_COMPUTATION = re.compile(r"(?:ENTRY )?%?([\w.-]+) .*\{$")
_TRANSFORMATION = re.compile(r"(?:jvp|transpose|vmap)\((.*)\)")
_MOST_OPS = 6
_DEEPEST_STACK = 100
#: What JAX adds to a path for its own machinery. A loop's ops lie under the scope around it.
_NOISE = re.compile(
    r"checkpoint|remat2|rematted_computation|eval_jaxpr|closed_call|while|jit\((_\w+|dynamic_\w*index_in_dim)\)"
)
#: Libraries that models are written with. A line in one says less than the user's line that has called it.
_LIBRARY_FILE = re.compile(r"-packages/(jax|flax|optax|haiku|equinox)/")
_OPTIMIZER_FILE = re.compile(r"-packages/optax/(?!losses/)")


@dataclass
class _Instruction:
    op_name: str
    #: Source lines, the innermost first.
    stack: list[str]
    calls: str | None
    line: int
    #: Of a loop, if the compiler knows it.
    trips: int
    #: The instruction whose kernel it shares, since the two are equal.
    twin: str

    def phase(self) -> str | None:
        return phase_of(self.op_name) or ("optimizer" if any(map(_OPTIMIZER_FILE.search, self.stack)) else None)

    def source(self) -> str | None:
        return next((line for line in self.stack if not _LIBRARY_FILE.search(line)), next(iter(self.stack), None))


def phase_of(op_name: str) -> str | None:
    if "rematted_computation" in op_name:
        return "recompute"
    if "transpose(" in op_name and "jvp(" in op_name:
        return "backward"
    return "forward" if "jvp(" in op_name else None


def _components(path: str) -> list[str]:
    """Split at the slashes outside brackets, with JAX's transformations taken off."""
    components = []
    for part in filter(None, split_outside_brackets(path, "/", "(", ")")):
        inner = _TRANSFORMATION.fullmatch(part)
        components += _components(inner[1]) if inner else [part]
    return components


def _without_repeated_path(op_name: str) -> str:
    """From JAX 0.12 on, a backward op can have its path twice: `transpose(jvp(layer))/jvp(layer)/sum`."""
    parts = list(split_outside_brackets(op_name, "/", "(", ")"))
    first = next((index for index, part in enumerate(parts) if part.startswith("transpose(jvp(")), None)
    if first is None or (again := parts[first][len("transpose(") : -1]) not in parts[first:]:
        return op_name
    second = parts.index(again, first)
    end = 2 * second - first
    return "/".join(parts[:second] + parts[end:]) if parts[first + 1 : second] == parts[second + 1 : end] else op_name


def scope_of(op_name: str) -> list[str]:
    """Without the program at its start and the primitive at its end."""
    scope: list[str] = []
    for name in _components(_without_repeated_path(op_name))[1:-1]:
        # Under a checkpoint, the path so far is told a second time.
        if name in ("checkpoint", "remat2") and scope[: len(scope) // 2] == scope[len(scope) // 2 :]:
            del scope[len(scope) // 2 :]
        scope.append(name)
    return [
        name
        for outer, name in zip(["", *scope], scope, strict=False)
        if not _NOISE.fullmatch(name) and (outer, name) not in (("while", "body"), ("while", "cond"))
    ]


class HloModule:
    def __init__(self, text: str, path: Path) -> None:
        if not text.startswith("HloModule") or not re.search(r"^ENTRY .*?^\}", text, re.MULTILINE | re.DOTALL):
            raise InputError(f"{path}: this is no whole HLO module")
        self._path = path
        self._stacks = _stacks_by_frame(text)
        self._instructions: dict[str, _Instruction] = {}
        self._computations: dict[str, list[_Instruction]] = {}
        members: list[_Instruction] = []
        self._lines = text.split("\n")
        for number, line in enumerate(self._lines, 1):
            if found := _COMPUTATION.match(line):
                members = self._computations[found[1]] = []
            elif found := _INSTRUCTION.match(line):
                members.append(self._instructions.setdefault(found[1], self._instruction(line, number)))

    def _instruction(self, line: str, line_in_dump: int) -> _Instruction:
        def value(pattern: str) -> str:
            found = re.search(pattern, line)
            return found[1] if found else ""

        file, number = value(r'source_file="([^"]*)"'), value(r"source_line=(\d+)")
        stack = [source_line(file, number)] if file else self._stacks.get(value(r"stack_frame_id=(\d+)"), [])
        trips = int(value(r'"known_trip_count": ?\{"n": ?"(\d{1,9})"') or 0)
        calls = value(r"calls=%?([\w.-]+)") or None
        twin = value(r'deduplicated_name="([^"]*)"')
        return _Instruction(value(r'op_name="([^";]*)'), stack, calls, line_in_dump, trips, twin)

    def kernel_of(self, name: str) -> str | None:
        """XLA names a fusion's kernel after it. None for other instructions."""
        instruction = self._instructions.get(name)
        return re.sub(r"\W", "_", instruction.twin or name) if instruction and instruction.calls else None

    def loop(self, name: str | None) -> tuple[str, int]:
        """A loop's `op_name` and its number of trips, or 0."""
        instruction = self._instructions.get(name or "")
        return (instruction.op_name, instruction.trips) if instruction else ("", 0)

    def site(self, kernel: str, name: str | None) -> Site:
        """A fusion goes by the op that XLA itself names it after."""
        instruction = self._instructions.get(name or "")
        if not name or not instruction:
            return Site(kernel, buffers=[name] if name else [])
        fused = [part for part in self._computations.get(instruction.calls or "", []) if "/" in part.op_name]
        main = instruction if instruction.op_name or not fused else fused[-1]
        ops = dict.fromkeys(part.op_name.rpartition("/")[2] for part in fused or [main] if part.op_name)
        site = Site(kernel, main.phase(), scope_of(main.op_name), [name], list(ops)[-_MOST_OPS:], main.source())
        site.set_code(self._path, instruction.line)
        if " fusion(" in self._lines[instruction.line - 1]:
            add_costs(
                site, [self._lines[part.line - 1] for part in self._computations.get(instruction.calls or "", [])]
            )
        return site


def _stacks_by_frame(text: str) -> dict[str, list[str]]:
    table = re.search(r"^FileNames\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    files = dict(re.findall(r'^(\d+) "(.*)"$', table[1] if table else "", re.MULTILINE))
    locations = re.findall(r"^(\d+) \{file_name_id=(\d+) function_name_id=\d+ line=(\d+)", text, re.MULTILINE)
    sources = {location: source_line(files[file], line) for location, file, line in locations if file in files}
    frames = re.findall(r"^(\d+) \{file_location_id=(\d+)(?: parent_frame_id=(\d+))?", text, re.MULTILINE)
    # Some releases print each parent's number one too high. The first frame has none, so it shows by how much.
    excess = int(frames[0][2] or 0) if frames else 0
    stacks: dict[str, list[str]] = {}
    for frame, location, parent in frames:
        if location in sources:
            stacks[frame] = [sources[location], *stacks.get(str(int(parent or 0) - excess), [])[:_DEEPEST_STACK]]
    return stacks
