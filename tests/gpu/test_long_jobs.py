"""A server that is recorded from outside, and a training job of which only some steps are."""

import statistics
import subprocess
import time

import pytest

from support.compilers import PROGRAMS as COMPILER_PROGRAMS
from support.gpu import PROGRAMS, nvcc
from support.launches import column, exported


@pytest.mark.quiet_gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_decode_server_is_recorded_three_times(build, python_with, tmp_path, record_property, ranks):
    python, job = python_with("transformers"), tmp_path / "job"
    torchrun = [python, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", "--no-python"]
    command = [build.command, "run", "--paused", "-o", job, "--", python, PROGRAMS / "server.py", tmp_path]
    server = subprocess.Popen([*torchrun * (ranks > 1), *command])

    def requests():
        return [line.split(maxsplit=2) for log in tmp_path.glob("log*") for line in log.read_text().split("\n")[:-1]]

    def latency():
        since = time.time()
        time.sleep(1)
        return statistics.median(float(end) - float(start) for start, end, _ in requests() if float(start) > since)

    try:
        while len(list(tmp_path.glob("log*"))) < ranks:
            assert server.poll() is None
            time.sleep(0.1)
        time.sleep(0.5)
        latencies, waits = [latency()], []
        for _ in range(3):
            started = time.time()
            build.kernmark("record", job, "--seconds=1")
            waits.append(time.time() - started - 1)
            latencies.append(latency())
    finally:
        (tmp_path / "stop").touch()
        server.wait(timeout=60)
    recordings = [exported(build, job / f"recording-{number}") for number in (1, 2, 3)]
    record_property("latencies_ms", [round(1e3 * each, 2) for each in latencies])
    record_property(
        "seconds_to_result", [(round(wait, 2), len(each)) for wait, each in zip(waits, recordings, strict=True)]
    )
    for launches in recordings:
        decoding = [each for each in launches if each["program"] == "LlamaForCausalLM (graph 1)"]
        layers = {(each["process"], each["scope"].split("/")[1]) for each in decoding if "layers" in each["scope"]}
        assert len(layers) == 3 * ranks
        assert max(each["end_ns"] - each["start_ns"] for each in decoding) < 20e6
    assert len({tokens for *_, tokens in requests()}) == 1
    assert statistics.median(latencies[1:]) < 1.1 * latencies[0]


@pytest.mark.quiet_gpu
@pytest.mark.parametrize("rounds_between_waits", [1, 100])
def test_pauses_in_the_middle_of_calls_keep_labels_and_times(build, tmp_path, rounds_between_waits):
    app, out = nvcc("pauses.cu", tmp_path), tmp_path / "out"
    build.kernmark("run", "--paused", "-o", out, "--", app, rounds_between_waits)
    assert len(list(out.glob("*.kmrec"))) == 40
    launches = exported(build, out)
    assert {each["scope"].split("/")[0] for each in launches} == {"round"}
    # A kernel spins for about 10 us, and a later replay would end at least ten kernels later.
    times = [each["end_ns"] - each["start_ns"] for each in launches if each["graph_node"]]
    assert max(times) < 5 * statistics.median(times)


@pytest.mark.usefixtures("nsys")
@pytest.mark.parametrize("profiler", ["cupti", "nsys"])
def test_only_the_chosen_steps_are_recorded(build, python_with, tmp_path, profiler):
    command = [python_with("torch"), COMPILER_PROGRAMS / "long_job.py"]
    build.kernmark("run", "--steps=4:7", "--profiler", profiler, "-o", tmp_path, "--", *command)
    products = [each for each in exported(build, tmp_path) if each["flops"]]
    assert column(products, "step") == [step for step in (4, 5, 6) for _ in range(7)]
    assert [each["scope"] for each in products if each["graph_node"]] == ["0", "1"] * 3


def test_a_paused_recorder_obeys_cuda_profiler_start(build, python_with, tmp_path):
    script = """
import torch
x = torch.ones(8, device="cuda")
x.cos()
with torch.cuda.profiler.profile():
    x.sin()
    torch.cuda.synchronize()
x.tan()"""
    build.kernmark("run", "--paused", "-o", tmp_path, "--", python_with("torch"), "-c", script)
    assert column(exported(build, tmp_path), "buffer") == ["sin"]
