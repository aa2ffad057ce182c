"""What XLA's buffer assignment keeps alive while a module runs, as one device of a memory profile."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from kernmark.emitters.files import read_dump
from kernmark.emitters.xla.hlo import HloModule
from kernmark.maps import InputError, Site

ASSIGNMENT = "-buffer-assignment.txt"
_VALUE = re.compile(r" value: <\d+ ([\w.-]+)(\{[\d,]*\})?.*? @\d+> \(size=(\d+),offset=(\d+)\)")
_CURVE_POINTS = 400


@dataclass
class _Buffer:
    site: Site
    kind: str
    size: int
    start: int
    end: int


def plan_of(assignment: Path) -> tuple[int, dict[str, object]]:
    """The bytes at the module's peak, and the device as docs/internals/memory.md describes it."""
    stem = assignment.name.removesuffix(ASSIGNMENT)
    program = stem.split(".")[1]
    hlo_file, ranges_file = (assignment.with_name(stem + ending) for ending in (".txt", "-live-range.txt"))
    hlo, ranges = HloModule(read_dump(hlo_file), hlo_file), read_dump(ranges_file)
    sequence = [hlo.site("", name) for name in re.findall(r"^ +\d+:([\w.-]+)$", ranges, re.MULTILINE)]
    if not sequence:
        raise InputError(f"{ranges_file}: it lists no instructions")
    buffers = _buffers(read_dump(assignment), ranges, hlo, sequence)

    changes: list[list[tuple[str, int]]] = [[] for _ in range(len(sequence) + 2)]
    for each in buffers:
        changes[each.start].append((each.kind, each.size))
        changes[each.end + 1].append((each.kind, -each.size))
    now: dict[str, int] = defaultdict(int)
    levels = []
    for at_time in changes[: len(sequence)]:
        for kind, size in at_time:
            now[kind] += size
        levels.append(dict(now))

    def fullest(start: int, end: int) -> int:
        return max(range(start, min(end, len(levels))), key=lambda time: sum(levels[time].values()))

    peak, stretch = fullest(0, len(levels)), -(-len(levels) // _CURVE_POINTS)
    times = [fullest(start, start + stretch) for start in range(0, len(levels), stretch)]
    rows = [
        {**_place(program, each.site), "kind": each.kind, "bytes": each.size, "count": 1}
        for each in buffers
        if each.start <= peak <= each.end
    ]
    return sum(levels[peak].values()), {
        "allocator": "xla",
        "peak": {**_place(program, sequence[peak]), "rows": rows},
        "curve": [{"phase": sequence[time].phase or "", **levels[time]} for time in times],
    }


def _place(program: str, site: Site) -> dict[str, object]:
    name = " = ".join(filter(None, (*site.buffers, " ".join(site.ops))))
    return {
        "program": program,
        "phase": site.phase or "",
        "scope": site.scope,
        "buffer": name,
        "source": site.source or "",
    }


def _buffers(assignment: str, ranges: str, hlo: HloModule, sequence: list[Site]) -> list[_Buffer]:
    """Values that share a place at one time, as an update in place and its operand do, are one buffer."""
    spans = re.findall(r"^ +([\w.-]+\{[\d,]*\}):(\d+)-(\d+)$", ranges, re.MULTILINE)
    last = len(sequence) - 1
    times = {value: (min(int(start), last), min(int(end), last)) for value, start, end in spans}
    buffers: list[_Buffer] = []
    for allocation in re.split(r"^allocation \d+: ", assignment, flags=re.MULTILINE)[1:]:
        heading = allocation.partition("\n")[0]
        if "thread-local" in heading:
            continue
        values = [
            (*times[key], name, int(size), offset)
            for name, index, size, offset in _VALUE.findall(allocation)
            if (key := name + (index or "{}")) in times
        ]
        by_offset: dict[str, _Buffer] = {}
        for start, end, name, size, offset in sorted(values):
            if (earlier := by_offset.get(offset)) and start <= earlier.end:
                earlier.end, earlier.size = max(earlier.end, end), max(earlier.size, size)
                continue
            site = hlo.site("", name)
            is_kept = site.phase in ("forward", "recompute") and sequence[end].phase == "backward"
            is_callers = "parameter" in heading or "constant" in heading or ("live-out" in heading and end == last)
            kind = "other" if is_callers else "activations" if is_kept else "temporary"
            buffers.append(_Buffer(site, kind, size, start, end))
            by_offset[offset] = buffers[-1]
    return buffers
