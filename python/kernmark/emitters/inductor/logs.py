"""The wrappers in what `TORCH_LOGS=output_code` printed."""

from __future__ import annotations

import re

# The level and date, the time, the process, the place in PyTorch, and the text.
_LINE = re.compile(r"\b[VIWE]\d{4} [\d:.]+ +(\d+) .*?\[__output_code\] ?(.*)")


def wrappers_in_log(log: str) -> list[str]:
    """Empty for a text that is no such log. Several ranks' lines may be interleaved."""
    by_process: dict[str, list[str]] = {}
    for found in filter(None, map(_LINE.search, log.split("\n"))):
        by_process.setdefault(found[1], []).append(found[2])
    parts = (part for lines in by_process.values() for part in re.split(r"(?m)^Output code\b.*\n?", "\n".join(lines)))
    return [part for part in parts if part.strip()]
