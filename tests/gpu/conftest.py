import shutil
import subprocess

import pytest


@pytest.fixture(autouse=True, scope="session")
def _gpu():
    if not shutil.which("nvidia-smi") or b"GPU" not in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout:
        pytest.skip("needs an NVIDIA GPU")
