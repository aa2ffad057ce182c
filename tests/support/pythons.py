import sys

import pytest

from support.build import ROOT

#: Runs a test with this Python, and with each other release that `scripts/setup --all` has installed.
each_python = pytest.mark.parametrize(
    "python",
    [sys.executable, *sorted(ROOT.glob(".deps/pythons/*/bin/python"))],
    ids=lambda path: str(path).split("/")[-3],
)
