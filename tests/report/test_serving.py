"""A serving engine's steps, summary and findings, on constructed traces."""

import contextlib
import json
import sqlite3

import jsonschema
import pytest

from support.build import ROOT
from support.explanation import US, explained, op, product
from support.export import STARTED_RANGE

PHASE = 2


class Engine:
    """Times are in microseconds."""

    def __init__(self, export, start_up=30):
        self.export, self.number, self.row = export, 0, None
        export.add_gpus()
        for _ in range(start_up):
            op(export, "warm_up", 500, "capture")
        self.wait(5000)

    def wait(self, duration):
        self.export.now = max(self.export.now, self.export.gpu_now) + duration * US

    def end(self):
        self.export.database.execute("UPDATE NVTX_EVENTS SET end = ? WHERE rowid = ?", (self.export.now, self.row))
        self.row = None

    def idle(self, duration):
        self.end()
        self.wait(duration)

    def step(self, phase, duration, host=0, is_captured=True, sampling=10, **batch):
        export = self.export
        batch = {"requests": 8, "tokens": 8, "decoding": 8 * (phase == "decode")} | batch
        self.end()
        self.number += 1
        name = f"step {self.number}: {phase} " + " ".join(f"{key}={value}" for key, value in batch.items())
        self.row = export._event(STARTED_RANGE, name, 6, self.number, "kernmark")
        if host:
            self.wait(host)
        export.push("inference", PHASE)
        if is_captured:
            export.enter("cuGraphLaunch")
            export.leave()
        for node in range(10):
            if is_captured:
                export.operation("gemm", duration * US // 10, node=(1, node))
            else:
                export.now += 150 * US
                export.launch("gemm", duration * US // 10)
        export.pop()
        export.push("sampling", PHASE)
        op(export, "sort", sampling)
        export.pop()


def served(export, count=20, phase="decode", duration=990, **options):
    engine = Engine(export)
    for _ in range(count):
        engine.step(phase, duration, **options)
    return export.close()


def under_load(export):
    engine = Engine(export)
    for _ in range(3):
        engine.step("prefill", 3990, requests=1, tokens=100, padded=128)
        for _ in range(10):
            engine.step("decode", 990, requests=9, tokens=9, padded=16, read_bytes=600_000_000)
        engine.step("mixed", 2990, requests=10, tokens=109, decoding=9)
        engine.step("prefill", 3990, requests=1, tokens=100, padded=128, waiting=10)
        engine.step("decode", 990, requests=10, tokens=10, padded=16, read_bytes=600_000_000)
        engine.idle(1_000_000)
    return export.close()


def test_the_summary(build, export):
    found = explained(build, under_load(export))
    assert (found["steps_from"], found["step"]["phase"], found["step"]["batch"]) == ("engine", "decode", 9)
    assert (found["findings"], found["stalls"], found["covered_share"]) == ([], [], 1)
    serving = found["serving"]
    rows = [
        (
            each["phase"],
            each["steps"],
            round(each["p99_ns"] / US),
            round(each["tokens_per_second"], -2),
            round(each["padding_share"], 2),
        )
        for each in serving.pop("phases")
    ]
    assert rows == [("decode", 33, 1000, 9100, 0.43), ("prefill", 6, 4000, 25000, 0.22), ("mixed", 3, 3000, 36300, 0)]
    assert {key: round(value / US, -1) for key, value in serving.items()} == {
        "busy_ns": 66_000,
        "without_requests_ns": 2_000_000,
        "held_up_ns": 3 * (2000 + 4000),
        "longest_hold_up_ns": 4000,
        "decode_read_bytes": 600_000,
        "least_decode_ns": 600,
    }


def test_the_screen_and_the_brief_form(build, export):
    trace = under_load(export)
    text = build.kernmark("explain", trace).stdout
    assert "Prefills hold up decoding for 27.3% of that time, and a token by at most 4.00 ms." in text
    assert "must read 600 MB of weights and KV cache, so it cannot take under 600 us." in text
    assert "For 2.00 s more, there was no request." in text
    brief = json.loads(build.kernmark("explain", trace, "--format=brief").stdout)
    jsonschema.validate(brief, json.loads((ROOT / "docs/brief.schema.json").read_text()))
    assert brief["serving"]["phases"][0]["phase"] == "decode"


def test_the_export_has_each_batch_and_no_step_for_the_start_up(build, export, tmp_path):
    build.kernmark("export", under_load(export), "-o", tmp_path / "out.sqlite")
    with contextlib.closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        assert database.execute("SELECT count(*), min(number) FROM steps").fetchone() == (42, 1)
        assert database.execute("SELECT DISTINCT step FROM launches WHERE kernel = 'capture'").fetchall() == [(None,)]
        assert database.execute("SELECT * FROM batches WHERE step = 12").fetchone()[2:] == (
            "mixed",
            10,
            109,
            109,
            9,
            0,
            None,
        )


@pytest.mark.parametrize(("launches_before", "steps"), [(0, 20), (2, 19)])
def test_a_recordings_first_step_counts_if_it_is_whole(build, export, launches_before, steps):
    engine = Engine(export, start_up=0)
    engine.number = 70
    for number in range(20):
        engine.step("decode", 1000)
        for _ in range(launches_before if number == 0 else 0):
            op(export, "left_over", 10)
    engine.end()
    assert explained(build, export.close())["serving"]["phases"][0]["steps"] == steps


def test_a_long_prompt_is_no_stall_and_a_compilation_is_one(build, export):
    engine = Engine(export)
    for number in range(1, 41):
        engine.step("prefill", 50_000 if number == 10 else 990, host=50_000 * (number == 30))
    assert [stall["step"] for stall in explained(build, export.close())["stalls"]] == [30]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"phase": "prefill", "tokens": 512, "padded": 1024}, [("padding", 396)]),
        ({"phase": "prefill", "tokens": 1010, "padded": 1024}, []),
        ({"tokens": 9, "padded": 16}, []),
        ({"sampling": 558}, [("sampler", 350)]),
        ({"sampling": 100}, []),
        ({"sampling": 200, "duration": 20_000}, []),
        ({"is_captured": False}, [("uncaptured", 500)]),
        ({"is_captured": False, "duration": 2000}, []),
        ({"host": 400}, [("host_bound", 200)]),
        ({"host": 20}, []),
    ],
    ids=str,
)
def test_a_finding_and_its_look_alikes(build, export, options, expected):
    found = explained(build, served(export, **options))["findings"]
    assert [(each["kind"], each["saves_ns"] / US) for each in found] == [
        (kind, pytest.approx(saves, rel=0.03)) for kind, saves in expected
    ]
    assert all(each["code"] is None for each in found)


@pytest.mark.parametrize(("flops", "rate"), [(1e9, "800 GB/s"), (4096e7, "328 TFLOP/s")])
def test_a_matmul_that_memory_bounds_is_shown_in_bytes(build, export, flops, rate):
    export.add_gpus()
    for step in range(1, 11):
        export.begin_step(step)
        op(export, "mm", 125, work=product(flops=flops, bytes=1e8))
    assert rate in build.kernmark("explain", export.close()).stdout
