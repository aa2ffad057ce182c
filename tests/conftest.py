import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.build import ROOT, Build
from support.nsys import Nsys


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", type=Path, help="the build folder to test")
    parser.addoption("--python", default=sys.executable, help="a Python with compilers, for the tests that run them")
    parser.addoption("--nsys", help="the nsys to use; by default the one on PATH, or from scripts/setup")


@pytest.fixture(scope="session")
def build(request):
    folder = request.config.getoption("--build").resolve()
    assert (folder / "libkernmark.so").exists(), f"{folder} holds no build; run scripts/test"
    return Build(folder)


@pytest.fixture(scope="session")
def nsys(request):
    found = subprocess.run([ROOT / "scripts/find-nsys"], capture_output=True, text=True).stdout.strip()
    path = request.config.getoption("--nsys") or found
    if not path:
        pytest.skip("nsys is not installed")
    return Nsys(shutil.which(path) or path)


@pytest.fixture(scope="session")
def python_with(request):
    """Gives the Python to run a compiler with, or skips the test if that lacks the module."""
    python = request.config.getoption("--python")

    def having(module):
        if subprocess.run([python, "-c", f"import importlib.util as u; exit(not u.find_spec({module!r}))"]).returncode:
            pytest.skip(f"needs {module}; see --python")
        return python

    return having


@pytest.fixture(autouse=True, scope="session")
def _without_the_users_settings():
    for name in [name for name in os.environ if name.startswith("KERNMARK_")]:
        del os.environ[name]
