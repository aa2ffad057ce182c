import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.build import ROOT, Build
from support.nsys import Nsys


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", type=Path, help="the build folder to test")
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


@pytest.fixture(autouse=True, scope="session")
def _without_the_users_settings():
    for name in [name for name in os.environ if name.startswith("KERNMARK_")]:
        del os.environ[name]
