"""Keeps the plan of the process's largest XLA program beside its memory profile."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from kernmark.emitters.xla.memory import plan_of
from kernmark.live import is_on_in_shim
from kernmark.maps import write_whole

_largest = 0


def note_plan(assignment: Path) -> None:
    global _largest
    stem = os.environ.get("KERNMARK_MEMORY_FILES")
    if not stem or not is_on_in_shim("KERNMARK_MEMORY", default=True):
        return
    # The peak is no larger than the allocations, and most programs are single ops.
    with assignment.open(errors="replace") as lines:
        if sum(int(found[1]) for line in lines if (found := re.match(r"allocation \d+: size (\d+)", line))) <= _largest:
            return
    size, device = plan_of(assignment)
    if size > _largest:
        _largest = size
        profile = {"kernmark_memory": 1, "process_id": os.getpid(), "devices": [device]}
        write_whole(Path(f"{stem}-{os.getpid()}-xla.kmmem"), json.dumps(profile) + "\n")
