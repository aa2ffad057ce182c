import shutil
import subprocess

import pytest

from support.gpu import NO_GPU


@pytest.fixture(autouse=True, scope="session")
def _gpu():
    if not shutil.which("nvidia-smi") or b"GPU" not in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout:
        pytest.skip(NO_GPU)


@pytest.fixture(autouse=True)
def _nsys_on_path(request, monkeypatch):
    """`kernmark run` needs it there, and so does each command that reads its trace."""
    if "nsys" in request.fixturenames:
        monkeypatch.setenv("PATH", request.getfixturevalue("nsys").on_path["PATH"])
