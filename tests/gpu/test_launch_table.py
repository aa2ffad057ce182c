"""Frames, steps, site ids and the export, under the real profilers."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support import frames
from support.gpu import PROGRAMS, nvcc, results
from support.launches import column, exported


@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("profiler", ["nsys", "cupti"])
def test_frames_paths_steps_and_sites_reach_the_table(build, nsys, tmp_path, profiler, runtime):
    app = nvcc("frames.cu", tmp_path, f"-cudart={runtime}", "-ldl")
    options = [f"--profiler={profiler}", "-o", tmp_path / "out", "--map", frames.MAP]
    assert results(build.kernmark("run", *options, "--", app)) == [f"result {3 * 32 * 23}"]
    found = exported(build, tmp_path / "out")
    assert frames.described(found) == frames.EXPECTED
    assert column(found, "grid_x") == [1, 2, 3, 4] * 3


def test_a_stock_models_export_has_all_of_nsyss_kernels_and_the_code_of_each_site(build, nsys, python_with, tmp_path):
    command = [python_with("transformers"), PROGRAMS / "train_llama.py"]
    trace = nsys.through_run(build, tmp_path / "out", command, {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache"})
    found = exported(build, tmp_path / "out")
    kernels = Counter((launch["start_ns"], launch["end_ns"]) for launch in found if launch["kernel"][0] != "[")
    assert kernels == Counter(trace.rows("SELECT start, end FROM CUPTI_ACTIVITY_KIND_KERNEL"))

    generated = {
        (launch["kernel"], json.dumps(launch["attributes"]))
        for launch in found
        if launch["buffer"] and launch["kernel"].startswith("triton_")
    }
    assert len(generated) > 50
    for kernel, text in generated:
        attributes = json.loads(text)
        code = Path(attributes["code_file"])
        assert code.parent == tmp_path / "out/code"
        assert kernel in code.read_text().splitlines()[attributes["code_line"] - 1]
        assert Path(attributes.get("source_file", code)).is_file()
