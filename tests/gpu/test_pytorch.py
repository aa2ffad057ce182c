"""`kernmark run` on PyTorch and Triton."""

import itertools
import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.build import run
from support.gpu import PROGRAMS, aoti_program, is_copy, results
from support.nsys import BUFFER, PHASE, PROGRAM, SCOPE

WARM_UP, STEADY = 3, 4


def check_against_truth(trace, truth):
    """Each launch of the last steps: its kernel, phase and buffers, and that its module owns the weights it touched."""
    launches = [launch for launch in trace.launches() if PROGRAM in launch.enclosing][-STEADY * len(truth) :]
    assert len(truth) > 300
    for launch, line in zip(launches, truth * STEADY, strict=True):
        assert launch.kernel in line["kernel"]
        assert launch.enclosing[PHASE] == [line["phase"]]
        (buffer,) = launch.enclosing[BUFFER]
        assert set(buffer.rpartition(" = ")[0].split()) <= set(re.findall(r"\w+", line["text"])), (buffer, line)
        module = ".".join(launch.enclosing.get(SCOPE, []))
        for owners in line["modules"]:
            assert any(f"{owner}.".startswith(f"{module}.") or not module for owner in owners), (module, line)
        # A library call on one module's weight is that very module's.
        if ".run(" not in line["text"] and line["modules"] and len(line["modules"][0]) == 1:
            assert [module] == line["modules"][0], line
    return sum(bool(line["modules"]) for line in truth)


@pytest.mark.parametrize(("model", "library"), [("gpt2", "transformers"), ("resnet50", "torchvision")])
def test_stock_models(build, nsys, python_with, tmp_path, record_property, model, library):
    python = python_with(library)

    def in_mode(mode):
        command = [python, PROGRAMS / "train_model.py", model, mode]
        env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / f"{mode}-cache", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
        # The truth covers the compiled code alone; test_whole_step.py has the rest.
        env["KERNMARK_EAGER"] = env["KERNMARK_CALLERS"] = "off"
        cold = nsys.through_run(build, tmp_path / f"{mode}-cold", command, env)
        with ThreadPoolExecutor() as pool:
            plain = pool.submit(run, command + ([tmp_path / "truth.json"] if mode == "default" else []), env)
            warm = nsys.through_run(build, tmp_path / f"{mode}-warm", command, env)
        assert results(cold.result) == results(warm.result) == results(plain.result())
        return cold, warm

    with ThreadPoolExecutor() as pool:
        default, graphed = pool.map(in_mode, ["default", "reduce-overhead"])

    labels = []
    for trace in (*default, *graphed):
        rows = [row for row in build.report(trace.path.parent) if row["program"]]
        total = sum(row["launches"] for row in rows)
        shares = [
            sum(row["launches"] for row in rows if row["phase"] and row[level]) / total for level in ("buffer", "scope")
        ]
        record_property(
            trace.path.parent.name, f"{total} launches, {shares[0]:.2%} with a buffer, {shares[1]:.2%} with a module"
        )
        assert shares[0] >= 0.99
        steady = Counter()
        for row in build.report(trace.path.parent, f"--skip={WARM_UP}"):
            if row["buffer"] not in ("", "cudagraph_inputs") and not is_copy(row):
                steady[row["phase"], row["scope"], row["buffer"]] += row["launches"]
        labels.append(steady)
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert all(check_against_truth(trace, truth) > 100 for trace in default)
    assert labels[1:] == labels[:-1]
    assert labels[0].total() == STEADY * len(truth)
    # The rest are the root module's own ops, and fusions across its children.
    assert sum(count for (_, scope, _), count in labels[0].items() if scope) >= 0.9 * labels[0].total()


def test_empty_grids_plain_triton_and_captured_scopes(build, nsys, python_with, tmp_path):
    command = [python_with("triton"), PROGRAMS / "awkward_sites.py"]
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache", "TRITON_CACHE_DIR": tmp_path / "triton"}
    trace = nsys.through_run(build, tmp_path / "out", command, env)
    assert results(trace.result) == [f"result {1024 * 32 + 3072 * 2.0} {{'StaticTritonCompileResult'}}"]

    rows = json.loads(build.kernmark("report", tmp_path / "out", "--format=json").stdout)["rows"]
    triton = {
        "/".join(row["scope"]): (row["buffer"], row["launches"], row["flops"], row["source"].split("/")[-1])
        for row in rows
        if row["kernel"] == "scale"
    }
    assert triton == {
        "scale 4096": ("scale f32 BLOCK=64 warps=4 stages=3", 1, 4096, "awkward_sites.py:18"),
        "scale 1024": ("scale f32 BLOCK=128 warps=4 stages=3", 1, 1024, "awkward_sites.py:18"),
        "captured/scale 1024": ("scale f32 BLOCK=128 warps=4 stages=3", 3, 3072, "awkward_sites.py:18"),
    }
    # In the last two calls nothing is positive, so the sine's grid is empty.
    steady = [row for row in build.report(tmp_path / "out", "--skip=1") if row["kernel"].startswith("triton_")]
    assert [(row["launches"], "cos" in row["buffer"]) for row in steady if "cos" in row["kernel"]] == [(2, True)]
    assert not any("sin" in row["buffer"] for row in steady)


def test_an_aotinductor_package_in_a_cpp_program(build, nsys, python_with, tmp_path):
    app = aoti_program(python_with("torch"), tmp_path)
    build.kernmark("map", "inductor", tmp_path / "model.pt2", "-o", tmp_path / "map.json")
    command = [app, tmp_path / "model.pt2"]
    trace = nsys.through_run(build, tmp_path / "out", command, options=["--map", tmp_path / "map.json"])
    assert results(trace.result) == results(run(command))
    rows = [row for row in build.report(tmp_path / "out") if not row["kernel"].startswith("[")]
    assert len({row["buffer"] for row in rows}) == 5
    assert all(
        row["launches"] == 3 and row["kernel"].startswith("triton_") != row["buffer"].endswith(("= mm", "= addmm"))
        for row in rows
    )


def test_a_cpp_wrapper(build, nsys, python_with, tmp_path):
    script = """
import torch
layers = torch.nn.Linear(64, 64, bias=False), torch.nn.GELU(), torch.nn.Linear(64, 64, bias=False), torch.nn.Softmax(1)
model = torch.compile(torch.nn.Sequential(*layers).cuda(), options={"cpp_wrapper": True})
with torch.no_grad():
    for _ in range(3):
        model(torch.ones(64, 64, device="cuda"))
torch.cuda.synchronize()"""
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache"}
    trace = nsys.through_run(build, tmp_path / "out", [python_with("torch"), "-c", script], env)
    found = [(each.enclosing.get(SCOPE), each.kernel.startswith("triton_")) for each in trace.launches()]
    # cuBLAS may launch several kernels for one product.
    last_call = [place for place, _ in itertools.groupby(found)][-4:]
    assert last_call == [(["0"], False), (["1"], True), (["2"], False), (["3"], True)]


@pytest.mark.parametrize("profiler", ["nsys", "cupti"])
def test_a_collective_has_its_name_and_size(build, nsys, python_with, tmp_path, profiler):
    """With one rank, NCCL launches a kernel only for an average."""
    script = """
import torch, torch.distributed as dist
dist.init_process_group("nccl", rank=0, world_size=1, store=dist.HashStore())
dist.all_reduce(torch.ones(1 << 18, device="cuda"), dist.ReduceOp.AVG)
torch.cuda.synchronize()
dist.destroy_process_group()"""
    command = [python_with("torch"), "-c", script]
    build.kernmark("run", "--profiler", profiler, "-o", tmp_path / "out", "--", *command)
    rows = [row for row in build.report(tmp_path / "out") if "Reduce" in row["kernel"]]
    assert [(row["phase"], row["buffer"]) for row in rows] == [("communication", "allreduce 1.0 MiB")]
