"""Unedited programs under LD_PRELOAD and nsys."""

import re

import pytest

from support.build import program, run, site, write_map
from support.gpu import PROGRAMS, nsys_counts, nvcc, results, shim_counts
from support.nsys import BUFFER, PHASE


def triton_sites(wrapper):
    """Each Triton call's kernel and written buffers, read without the emitter's code."""
    sites = []
    for kernel, arguments in re.findall(r"^ +(triton_\w+)\.run\((.*)\)$", wrapper, re.MULTILINE):
        parameters = re.search(rf"def {kernel}\((.*)\):", wrapper)[1].split(", ")
        pairs = zip(parameters, arguments.split(", "), strict=False)
        sites.append((kernel, " ".join(argument for parameter, argument in pairs if "out_ptr" in parameter)))
    return sites


def test_an_unedited_training_script(build, nsys, python_with, tmp_path):
    script = [python_with("torch"), PROGRAMS / "train_blocks.py"]
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache"}
    plain = run(script, env)
    build.kernmark("map", "inductor", tmp_path / "cache", "-o", tmp_path / "map.json")
    env |= {"LD_PRELOAD": build.shim, "KERNMARK_MAP": tmp_path / "map.json", "KERNMARK_LOG": "info"}
    trace = nsys.profile(tmp_path / "blocks", script, env)

    assert results(trace.result) == results(plain)
    assert shim_counts(trace.result) == nsys_counts(trace)

    texts = [path.read_text() for path in (tmp_path / "cache").glob("*/*.py")]
    step = []
    for phase in ("forward", "backward"):
        (wrapper,) = (text for text in texts if re.search(rf"# AOT ID: \['\d+_{phase}", text))
        step += [(kernel, [phase], buffers) for kernel, buffers in triton_sites(wrapper)]
    assert len(step) >= 48
    launches = [launch for launch in trace.launches() if launch.kernel.startswith("triton_")][-5 * len(step) :]
    seen = [(x.kernel, x.enclosing.get(PHASE), x.enclosing.get(BUFFER, [""])[0].split(" = ")[0]) for x in launches]
    assert seen == step * 5

    projected = {
        row["Range"].removeprefix("kernmark:").split(" = ")[0] for row in nsys.stats(trace, "nvtx_gpu_proj_sum")
    }
    assert projected >= {"forward", "backward"} | {buffers for _, _, buffers in step}


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
@pytest.mark.parametrize("runtime", ["static", "shared", "stripped"])
def test_nvcc_programs(build, nsys, tmp_path, runtime, stream):
    app = nvcc(
        "launches.cu",
        tmp_path,
        "-Xlinker=-s" if runtime == "stripped" else f"-cudart={runtime}",
        f"--default-stream={stream}",
    )
    sites = [site(f"add<{step}>", f"y{step}") for step in range(1, 6)] + [site("saxpy", "y6")]
    path = write_map(tmp_path / "map.json", program("app", "update", *sites))
    trace = nsys.profile(
        tmp_path / "trace", [app], {"LD_PRELOAD": build.shim, "KERNMARK_MAP": path, "KERNMARK_LOG": "info"}
    )

    assert results(trace.result) == results(run([app])) == results(run([app], {"LD_PRELOAD": build.shim}))
    assert shim_counts(trace.result) == nsys_counts(trace) == (36, 0)
    buffers = [
        (launch.inside if runtime == "stripped" else launch.enclosing).get(BUFFER) for launch in trace.launches()
    ]
    assert buffers == [[f"y{step}"] for step in range(1, 7)] * 6
    assert {row["buffer"]: row["launches"] for row in build.report(trace.path) if row["buffer"]} == {
        f"y{step}": 6 for step in range(1, 7)
    }
    if runtime != "stripped":
        projected = {row["Range"]: row["Total GPU Ops"] for row in nsys.stats(trace, "nvtx_gpu_proj_sum")}
        assert [projected[f"kernmark:y{step}"] for step in range(1, 7)] == ["6"] * 6


@pytest.mark.parametrize("library", ["cuBLAS", "cuDNN"])
def test_a_range_encloses_a_library_call(build, nsys, python_with, tmp_path, library):
    if library == "cuBLAS":
        command = [nvcc("gemm.cu", tmp_path, "-lcublas")]
    else:
        command = [python_with("torch"), PROGRAMS / "convolution.py"]
    path = write_map(
        tmp_path / "map.json", program("app", "step", site("fill", "a"), site("*", "product"), site("halve", "c"))
    )
    trace = nsys.profile(tmp_path / "trace", command, {"LD_PRELOAD": build.shim, "KERNMARK_MAP": path})
    assert results(trace.result) == ["result 256"]
    labels = [
        (launch.kernel in ("fill", "halve"), launch.enclosing.get(BUFFER) == ["product"]) for launch in trace.launches()
    ]
    assert labels.count((True, False)) == 6
    assert labels.count((False, True)) == len(labels) - 6 >= 3


def test_a_jax_program(build, nsys, python_with, tmp_path):
    script = [python_with("jax"), PROGRAMS / "jax_step.py"]
    # Without command buffers every launch is one kernel in the trace; with them, some are captured instead.
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_enable_command_buffer="}
    shimmed = env | {"LD_PRELOAD": build.shim, "KERNMARK_LOG": "info"}
    trace = nsys.profile(tmp_path / "trace", script, shimmed, ["--nvtx-domain-exclude=TSL"])
    assert results(trace.result) == results(run(script, env))
    assert shim_counts(trace.result) == nsys_counts(trace)
