"""`--counters` on a real GPU, against Nsight Compute and a stopwatch."""

import csv
import shutil
from collections import defaultdict

import pytest

from support.build import run
from support.counters import measured_step
from support.explanation import explained
from support.files import comment_at
from support.gpu import PROGRAMS, results
from support.workloads import WORKLOADS

pytestmark = pytest.mark.quiet_gpu
SCRIPT = PROGRAMS / "counted.py"
ENVIRONMENT = {"PYTHONPATH": WORKLOADS}
TRAFFIC = ("dram__bytes_read.sum", "dram__bytes_write.sum")


@pytest.fixture
def timed(build, python_with, tmp_path):
    """Gives the run's folder, and its step by its own timer."""

    def run_case(name, case, *options):
        command = ["run", *options, "-o", tmp_path / name, "--", python_with("torch"), SCRIPT, *case.split()]
        return tmp_path / name, int(results(build.kernmark(*command, env=ENVIRONMENT))[0].split()[1])

    return run_case


def traffic_by_ncu(python, case, file):
    """Of each kernel of one step, in order. One pass with no flush leaves the caches as they are in a run."""
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    flags = ["--profile-from-start=off", "--clock-control=none", "--cache-control=none", "--csv", "--print-units=base"]
    run(["ncu", *flags, "--log-file", file, "--metrics", ",".join(TRAFFIC), python, SCRIPT, case, "once"], ENVIRONMENT)
    traffic = defaultdict(float)
    for row in csv.DictReader(line for line in file.read_text().splitlines() if line.startswith('"')):
        traffic[int(row["ID"])] += float(row["Metric Value"].replace(",", ""))
    return list(traffic.values())


@pytest.mark.parametrize("case", ["training", "decoding"])
def test_the_costliest_kernels_have_nsight_computes_traffic(build, timed, python_with, record_property, case):
    folder, _ = timed(case, case, "--counters")
    by_ncu = traffic_by_ncu(python_with("torch"), case, folder / "ncu.csv")
    pairs = sorted(zip(measured_step(build, folder, folder), by_ncu, strict=True), key=lambda pair: -pair[0][0])[:10]
    ratios = [ours / theirs for (_, ours), theirs in pairs]
    record_property("ratios", [round(ratio, 3) for ratio in ratios])
    assert ratios == pytest.approx([1] * 10, abs=0.1)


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
