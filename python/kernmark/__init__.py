"""Label GPU work from Python. Without the preloaded shim, all of this does nothing.

with kernmark.scope("decode", flops=2e9):
    ...
"""

from kernmark.live import enable
from kernmark.recording import next_period, start_recording, stop_recording
from kernmark.scopes import scope

__all__ = ["enable", "next_period", "scope", "start_recording", "stop_recording"]
