"""Lets the shim read Python's frames, for the call stacks of launches that nothing else names."""

from __future__ import annotations

import os
import sys

from kernmark import shim
from kernmark.messages import say


class _SelfTest:
    def passes(self, folder: str) -> bool:
        """It is a method, so that its name and its qualified name differ."""
        return bool(shim.extension("kernmark_callers", folder).start(sys.version_info.minor, sys._getframe()))


def install() -> None:
    """Every Python process does this as it starts, so it finds the shim without importing ctypes."""
    preloads = os.environ.get("LD_PRELOAD", "").replace(" ", ":").split(":")
    library = next((path for path in preloads if path.endswith("/libkernmark.so")), None)
    try:
        if library and not _SelfTest().passes(os.path.dirname(os.path.realpath(library))):
            raise ImportError(f"kernmark cannot read the stack of Python {sys.version.split()[0]}")
    except ImportError as error:
        say(f"call stacks have no Python frames: {error}")
