"""`--counters` on a real GPU, against Nsight Compute and a stopwatch."""

import contextlib
import csv
import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest

from support.build import environment_with, run
from support.counters import measured_step
from support.explanation import explained
from support.files import comment_at
from support.gpu import PROGRAMS, results
from support.workloads import WORKLOADS

pytestmark = pytest.mark.quiet_gpu
SCRIPT = PROGRAMS / "counted.py"
ENVIRONMENT = {"PYTHONPATH": WORKLOADS}
TRAFFIC = ("dram__bytes_read.sum", "dram__bytes_write.sum")
#: Less may be in the L2 cache during a run, and not after Nsight Compute's pause before the kernel.
LEAST_COMPARABLE_BYTES = 1e6
THROUGHPUT = tuple(f"{unit}throughput.avg.pct_of_peak_sustained_elapsed" for unit in ("sm__", "gpu__compute_memory_"))


@pytest.fixture
def timed(build, python_with, tmp_path):
    """Gives the run's folder, and its step by its own timer."""

    def run_case(name, case, *options):
        command = ["run", *options, "-o", tmp_path / name, "--", python_with("torch"), SCRIPT, *case.split()]
        return tmp_path / name, int(results(build.kernmark(*command, env=ENVIRONMENT))[0].split()[1])

    return run_case


def by_ncu(python, case, file, metrics, kernels=".*"):
    """The name and the metrics of each kernel of one step, in order. With no flush, the caches are as in a run."""
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    flags = ["--profile-from-start=off", "--clock-control=none", "--cache-control=none", "--csv", "--print-units=base"]
    flags += ["--print-kernel-base=function", f"--kernel-name=regex:^({kernels})$", "--metrics", ",".join(metrics)]
    run(["ncu", *flags, "--log-file", file, python, SCRIPT, case, "once"], ENVIRONMENT)
    found = defaultdict(dict)
    for row in csv.DictReader(line for line in file.read_text().splitlines() if line.startswith('"')):
        found[row["ID"], row["Kernel Name"]][row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    return [(name, [values[metric] for metric in metrics]) for (_, name), values in found.items()]


def bounds_that_agree(compute, memory):
    """With Nsight Compute's rule SOLBottleneck, for those percentages of the peaks.

    A replayed kernel escapes the power cap and runs at a higher clock, so one near the rule's 60% can go either way.
    """
    most = max(compute, memory)
    bounds = {"parallelism", "unclear"} if most < 65 else set()
    if most >= 55 and memory > compute - 10:
        bounds |= {"memory"}
    if most >= 55 and compute > memory - 10:
        bounds |= {"tensor_cores", "arithmetic"}
    return bounds


@pytest.mark.parametrize("case", ["training", "decoding"])
def test_the_costliest_kernels_agree_with_nsight_compute(build, timed, python_with, record_property, case):
    folder, _ = timed(case, case, "--counters")
    ours = measured_step(build, folder, folder)
    costliest = sorted(range(len(ours)), key=lambda index: -ours[index].ns)[:10]
    # The traffic takes one pass, and the throughputs several.
    traffic = by_ncu(python_with("torch"), case, folder / "traffic.csv", TRAFFIC)
    assert len(traffic) == len(ours)
    names = {traffic[index][0] for index in costliest}
    throughputs = by_ncu(python_with("torch"), case, folder / "throughput.csv", THROUGHPUT, "|".join(names))
    replayed = dict(zip((index for index, (name, _) in enumerate(traffic) if name in names), throughputs, strict=True))

    def unnumbered(label):
        return re.sub(r"layers\.\S+", "layers", label)

    sites = {(unnumbered(each["label"]), each["source"]): each for each in explained(build, folder)["sites"]}
    comparable = [index for index in costliest if sum(traffic[index][1]) > LEAST_COMPARABLE_BYTES]
    ratios = [(ours[index].bytes or 0) / sum(traffic[index][1]) for index in comparable]
    counters = [sites[unnumbered(ours[index].label), ours[index].source]["counters"] for index in costliest]
    bounds = [(each and each["bound"], *replayed[index][1]) for each, index in zip(counters, costliest, strict=True)]
    record_property("ratios", [round(ratio, 3) for ratio in ratios])
    record_property("bounds", bounds)
    assert ratios == pytest.approx([1] * max(len(ratios), 9), abs=0.1)
    assert [each for each in bounds if each[0] not in bounds_that_agree(*each[1:])] == []


@pytest.mark.usefixtures("nsys")
@pytest.mark.parametrize("profiler", ["cupti", "nsys"])
def test_a_scan_on_an_eighth_of_the_gpu_is_the_first_finding(build, timed, record_property, profiler):
    folder, before = timed("before", "scan", "--counters", "--profiler", profiler)
    first = explained(build, folder)["findings"][0]
    assert (first["kind"], comment_at(SCRIPT, first["source"])) == ("underfilled", "scan")
    gain = before - timed("after", "scan fixed", "--profiler", profiler)[1]
    record_property("predicted and measured", (first["saves_ns"], gain))
    assert first["saves_ns"] == pytest.approx(gain, rel=0.25)


def test_clocks_are_always_sampled(build, timed):
    clocks = explained(build, timed("plain", "scan", "--profiler=cupti")[0])["clocks"]
    assert clocks["samples"] > 10
    assert 0.3 * clocks["highest_sm_hz"] < clocks["sm_hz"] <= clocks["highest_sm_hz"]


@contextlib.contextmanager
def long_scan(build, python, folder, option):
    command = [build.command, "run", option, "-o", folder, "--", python, SCRIPT, "scan", "long"]
    with subprocess.Popen(command, env=environment_with(ENVIRONMENT), stdout=subprocess.PIPE) as job:
        try:
            assert job.stdout.readline() == b"ready\n"
            yield
        finally:
            job.terminate()


def test_a_paused_job_is_sampled_on_request(build, python_with, tmp_path):
    with long_scan(build, python_with("torch"), tmp_path / "job", "--paused"):
        screen = build.kernmark("record", tmp_path / "job", "--counters", "--seconds=3").stdout
    assert "1. underfilled" in screen


def run_without_counters(build, python, folder, prefix=()):
    """Gives the one message about that."""
    command = [*prefix, build.command, "run", "--counters", "-o", folder, "--", python, SCRIPT, "scan"]
    (message,) = (line for line in run(command, ENVIRONMENT).stderr.splitlines() if "counters" in line)
    assert explained(build, folder)["step"]["count"] > 600
    return message


def test_with_no_privilege_the_run_goes_on(build, python_with, tmp_path):
    if "RmProfilingAdminOnly: 1" not in Path("/proc/driver/nvidia/params").read_text():
        pytest.skip("needs a driver that keeps its counters for root")
    drop = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"] if os.getuid() == 0 else []
    assert "--cap-add=SYS_ADMIN" in run_without_counters(build, python_with("torch"), tmp_path / "run", drop)


def test_if_another_tool_has_the_counters_the_run_goes_on(build, python_with, tmp_path):
    with long_scan(build, python_with("torch"), tmp_path / "other", "--counters"):
        time.sleep(2)
        assert "dcgmi profile --pause" in run_without_counters(build, python_with("torch"), tmp_path / "run")
