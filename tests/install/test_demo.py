"""scripts/demo, on each kind of machine. `scripts/test-builds install` runs these."""

import os
from pathlib import Path

import pytest

from support.build import ROOT, run
from support.files import shell_script
from support.puppet import Puppet


@pytest.mark.parametrize(
    ("gpus", "has_driver", "source", "place"),
    [
        ("", False, "This machine has no GPU, so this is a recording that was made on an H200", "backward > head > mm"),
        ("GPU 0", True, "This is tests/demo/demo.cpp on your GPU", "backward > layers.* > mlp"),
        ("GPU 0", False, "Profiling on this GPU failed", "backward > head > mm"),
    ],
    ids=["no GPU", "the stand-in driver", "a broken driver"],
)
def test_it_ends_with_an_explanation_and_its_page(build, tmp_path, gpus, has_driver, source, place):
    shell_script(tmp_path / "nvidia-smi", f"echo {gpus}")
    (tmp_path / "libcuda.so.1").touch()
    # nsys cannot trace the stand-in, so it is kept off PATH.
    path = [folder for folder in os.get_exec_path() if not Path(folder, "nsys").exists()]
    env = {
        "PATH": os.pathsep.join([str(tmp_path), *path]),
        "LD_LIBRARY_PATH": Puppet(build, tmp_path).library_path if has_driver else tmp_path,
    }
    output = run([ROOT / "scripts/demo"], env, timeout=900).stdout
    assert source in output
    assert place in output
    assert place.split(" > ")[-1] in Path(output.split(": ")[-1].strip()).read_text()
