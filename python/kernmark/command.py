"""Finds and starts the `kernmark` command. A wheel keeps the program itself inside the package."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from pathlib import Path

#: From the package: in a wheel, in a build folder, in a checkout, and after `meson install`.
_PLACES = ("native", "../..", "../../build", "../../../../bin")


def find_command() -> str:
    package = Path(__file__).resolve().parent
    folders = [*(str(package / place) for place in _PLACES), os.environ.get("PATH", os.defpath)]
    if found := shutil.which("kernmark", path=os.pathsep.join(folders)):
        return found
    raise FileNotFoundError(f"the kernmark command is neither near {package} nor on PATH; install kernmark again")


def main() -> None:
    # Python ignores these, and every program that `kernmark run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The environment need not be activated, so python3 may be another.
    os.environ.setdefault("KERNMARK_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "native" / "kernmark", sys.argv)
