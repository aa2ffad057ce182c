import shutil
import subprocess

import pytest

from support.gpu import NO_GPU


@pytest.fixture(autouse=True, scope="session")
def _gpu():
    if not shutil.which("nvidia-smi") or b"GPU" not in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout:
        pytest.skip(NO_GPU)
