"""Control of the built-in recorder, for the whole process."""

from __future__ import annotations

import os

from kernmark import shim


def start_recording() -> bool:
    """Begins a period, unless one is in progress. False if there is no recorder."""
    library = shim.library()
    return bool(library and library.kernmark_recording_start())


def next_period() -> str | None:
    """Ends the period, begins another, and gives the file of the one that ended, if anything was launched.

    It does not wait for the GPU, so synchronise first if the file is to be read at once.
    """
    library = shim.library()
    return _path(library.kernmark_recording_next_period()) if library else None


def stop_recording() -> str | None:
    """Like `next_period`, but begins no other."""
    library = shim.library()
    return _path(library.kernmark_recording_stop()) if library else None


def _path(name: bytes | None) -> str | None:
    return os.fsdecode(name) if name else None
