"""The `kernmark` command of a wheel, which keeps the program itself inside the package."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and every program that `kernmark run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The environment need not be activated, so python3 may be another.
    os.environ.setdefault("KERNMARK_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "native" / "kernmark", sys.argv)
