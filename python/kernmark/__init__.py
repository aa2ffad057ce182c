"""Label GPU work from Python, and load what was recorded. Without the preloaded shim, labelling does nothing.

with kernmark.scope("decode", flops=2e9):
    ...
"""

from kernmark.launches import load
from kernmark.live import enable
from kernmark.recording import next_period, start_recording, stop_recording
from kernmark.scopes import frame, save_path, scope, step

__all__ = ["enable", "frame", "load", "next_period", "save_path", "scope", "start_recording", "step", "stop_recording"]
