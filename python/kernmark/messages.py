"""Diagnostics: one line each, on stderr."""

from __future__ import annotations

import sys


def say(message: str) -> None:
    # File and kernel names must not steer the terminal.
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    # With no stderr, print would write to the program's stdout.
    if sys.stderr:
        print(f"kernmark: {shown}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
