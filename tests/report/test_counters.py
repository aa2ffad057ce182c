"""Counters on constructed traces of nsys, where each kernel's true rates are known, and on runs from an H200."""

import itertools
import json
import sqlite3

import pytest

from support.counters import measured_step
from support.explanation import US, explained, op, product

GHZ = 10**9
#: DRAM read and written, SMs, tensor cores and issue in percent, and the clock. The memory's peak is 1 TB/s.
RATES = {
    "copy": (44.5, 40.5, 97.5, 0, 20.5, GHZ),
    "matmul": (10.5, 2.5, 97.5, 92.5, 15.5, 0.8 * GHZ),
    "sine": (5.5, 5.5, 99.5, 0, 85.5, GHZ),
    "scan": (1.5, 1.5, 12.5, 0, 1.5, GHZ),
    "few_blocks": (60.5, 20.5, 30.5, 0, 5.5, GHZ),
    "half_used": (25.5, 24.5, 99.5, 0, 6.5, GHZ),
    "atomics": (3.5, 3.5, 99.5, 0, 6.5, GHZ),
}


@pytest.fixture
def sampled(export):
    def make(step, steps=30, interval=50_300):
        export.add_gpus()
        for number in range(1, steps + 1):
            export.begin_step(number)
            step(export)
        export.add_gpu_metrics(RATES, interval)
        return export.close()

    return make


def each_of(**durations):
    def step(export):
        for name, duration in durations.items():
            op(export, name, duration, name, gap=1000)

    return step


def counters_by_site(found):
    return {site["label"]: site["counters"] for site in found["sites"]}


def test_each_site_has_its_traffic_its_use_and_its_bound(build, sampled):
    found = explained(build, sampled(each_of(**dict.fromkeys(RATES, 400))))
    counters = counters_by_site(found)
    assert {name: each["bound"] for name, each in counters.items()} == {
        "copy": "memory",
        "matmul": "tensor_cores",
        "sine": "arithmetic",
        "scan": "parallelism",
        "few_blocks": "memory",
        "half_used": "unclear",
        "atomics": "unclear",
    }
    for name, (read, written, sms, tensor, _, clock) in RATES.items():
        own = counters[name]
        assert (own["dram_read_bytes"], own["dram_write_bytes"]) == pytest.approx((4e6 * read, 4e6 * written), abs=1e6)
        assert (own["sm_active"], own["tensor_active"]) == pytest.approx((sms / 100, tensor / 100), abs=0.01)
        assert own["clock_hz"] == pytest.approx(clock, rel=0.01)
    assert found["counters"] == {"covered_share": 1, "overlapped_share": 0, "is_gpu_shared": False}


def test_a_short_kernel_needs_less_use_to_be_bound_by_it(build, sampled):
    counters = counters_by_site(explained(build, sampled(each_of(half_used=10, scan=200), steps=400)))
    assert counters["half_used"]["bound"] == "memory"


def test_kernels_shorter_than_a_sample_get_their_own_rates_within_the_uncertainty(build, sampled):
    """Shared by time alone, all three would get about the same."""
    durations = {"copy": 17, "matmul": 41, "scan": 23}
    counters = counters_by_site(explained(build, sampled(each_of(**durations), steps=400)))
    for name, duration in durations.items():
        own, truth = counters[name], RATES[name][0] * duration * 10_000
        assert abs(own["dram_read_bytes"] - truth) <= own["uncertainty"]["dram_read_bytes"]
    assert counters["copy"]["dram_read_bytes"] == pytest.approx(44.5 * 170_000, rel=0.1)
    assert [counters[name]["bound"] for name in durations] == ["memory", "tensor_cores", "parallelism"]


def test_overlapping_kernels_get_no_figures(build, sampled):
    def step(export):
        op(export, "alone", 100, "copy")
        start = export.gpu_now
        for export.stream in (8, 7):
            export.gpu_now = start
            op(export, f"stream {export.stream}", 500, "scan")

    trace = sampled(step)
    found = explained(build, trace)
    assert {site["label"]: site.get("is_overlapped") for site in found["sites"]} == {
        "stream *": True,
        "alone": None,
    }
    assert found["findings"] == []
    assert "kernels overlap, and their shares cannot be told" in build.kernmark("explain", trace).stdout


def test_the_roofline_has_the_measured_clock(build, sampled):
    """It needs 100 us at the highest clock, and 125 at the one that it had."""
    (site,) = explained(build, sampled(lambda export: op(export, "mm", 130, "matmul", product())))["sites"]
    assert site["lost_ns_per_step"] == pytest.approx(5 * US, abs=US)


def test_traffic_far_above_the_operands_is_flagged_where_memory_is_the_bound(build, sampled):
    def step(export):
        op(export, "strided", 400, "copy", {"bytes": 68e6})
        op(export, "dense", 400, "few_blocks", {"bytes": 324e6})
        op(export, "mm", 400, "matmul", product())

    trace = sampled(step)
    counters = counters_by_site(explained(build, trace))
    assert {name: each["has_excess_traffic"] for name, each in counters.items()} == {
        "strided": True,
        "dense": False,
        "mm": False,
    }
    assert "memory, 5.0x its operands  strided" in build.kernmark("explain", trace).stdout


def test_a_long_kernel_on_few_multiprocessors_is_a_finding(build, sampled):
    (finding,) = explained(build, sampled(each_of(matmul=1000, scan=3000)))["findings"]
    assert (finding["kind"], finding["label"]) == ("underfilled", "scan")
    assert finding["saves_ns"] == pytest.approx(3000 * US * (1 - 1.5 * 0.125), rel=0.02)


@pytest.mark.parametrize("look_alike", [{"few_blocks": 3000}, {"atomics": 3000}, {"scan": 30}], ids=str)
def test_underfilled_is_silent_on_look_alikes(build, sampled, look_alike):
    assert explained(build, sampled(each_of(matmul=100, **look_alike), steps=200))["findings"] == []


def test_the_export_has_the_samples_and_each_launchs_share(build, sampled, tmp_path):
    build.kernmark("export", sampled(each_of(copy=400, scan=400)), "-o", tmp_path / "export.db")
    database = sqlite3.connect(tmp_path / "export.db")
    query = "SELECT avg(dram_read_bytes) FROM counters JOIN operations ON operations.rowid = operation GROUP BY kernel"
    assert list(itertools.chain(*database.execute(query))) == pytest.approx([178e6, 6e6], abs=1e6)
    sampled_bytes, shared_bytes = (
        database.execute(f"SELECT sum(dram_read_bytes) FROM {table}").fetchone()[0]
        for table in ("counter_samples", "counters")
    )
    assert sampled_bytes == pytest.approx(shared_bytes, rel=0.05)


def test_a_trace_without_counters_has_no_such_keys(build, plain_trace):
    found = explained(build, plain_trace(steps=8))
    assert not {"counters", "clocks"} & (found.keys() | found["sites"][0].keys())


@pytest.mark.parametrize("trace", ["scan", "scan.sqlite"], ids=["recorder", "nsys"])
def test_a_real_scan_on_an_eighth_of_the_gpu(build, extracted, trace):
    """Following the advice took 2.26 ms off the step. Each matrix has 134 MB."""
    found = explained(build, extracted("counters") / trace)
    assert found["findings"][0]["kind"] == "underfilled"
    assert found["findings"][0]["saves_ns"] == pytest.approx(2.26e6, rel=0.25)
    scan, matmul, add = (site["counters"] for site in found["sites"])
    assert [each["bound"] for each in (scan, matmul, add)] == ["parallelism", "tensor_cores", "memory"]
    assert (scan["sm_active"], matmul["tensor_active"]) == pytest.approx((0.125, 0.93), abs=0.02)
    assert (add["dram_read_bytes"], add["dram_write_bytes"]) == pytest.approx((134e6, 134e6), rel=0.1)


def test_a_real_training_step_has_nsight_computes_traffic(build, extracted, tmp_path):
    """Only 35 ms of this run were sampled, so some kernels have no figure."""
    folder = extracted("counters") / "training"
    pairs = zip(measured_step(build, folder, tmp_path), json.loads((folder / "ncu.json").read_text()), strict=True)
    measured = sorted((ours.ns, ours.bytes / theirs) for ours, theirs in pairs if ours.bytes and ours.ns > 300 * US)
    assert [ratio for _, ratio in measured] == pytest.approx([1] * len(measured), abs=0.1)
    assert len(measured) >= 10
    text = build.kernmark("explain", folder).stdout
    assert "throttled by its power cap 93% of the time: its clock averaged 1.90 of 1.98 GHz" in text
    assert "of the compute; a longer run would sample the rest" in text
