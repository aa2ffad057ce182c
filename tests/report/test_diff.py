"""`diff` and its gate, on constructed traces."""

import csv
import io
import itertools
import json
import random
import shutil

import pytest

from support.counters import write_clock_samples
from support.explanation import US, op, steps_of
from support.export import Export

NO_SLOWER, SLOWER, CANNOT_TELL = 0, 3, 4


@pytest.fixture
def trace(tmp_path):
    numbers = itertools.count()
    return lambda work, steps=40: steps_of(Export(tmp_path / f"{next(numbers)}.sqlite"), work, steps)


def gate(build, *arguments, percent=3):
    return build.kernmark("diff", *arguments, f"--gate={percent}", check=False).returncode


def on_gpu(microseconds):
    return lambda export, step: op(export, "mm", microseconds(step))


def on_host(microseconds):
    """Twenty launches, each of which the GPU waits for."""

    def work(export, _):
        for _ in range(20):
            export.now += microseconds * US // 20
            op(export, "add", 2)

    return work


def layers(slow_layers=(), first_buffer=0, jitter=0, count=4):
    def work(export, step):
        for layer in range(count):
            export.push(f"layers.{layer}", 3)
            export.push(f"buf{first_buffer + layer} = mm", 4)
            export.launch("gemm", (300 if layer in slow_layers else 250) * US + jitter * ((step * 7 + layer) % 5 - 2))
            export.pop()
            export.pop()

    return work


def test_the_step_and_its_account_come_first_and_then_the_slower_layer(build, trace):
    before, after = trace(layers(), 30), trace(layers([2], first_buffer=17), 30)
    result = build.kernmark("diff", before, after, "--gate", "3", check=False)
    assert result.returncode == SLOWER
    assert result.stdout.splitlines() == [
        "A step takes 1.00 ms in A and 1.05 ms in B: +5.0%, beyond the noise of 1.0%.",
        "These are means, of 29 steps in A and 29 steps in B.",
        "",
        "      A        B    change         the step",
        "1.00 ms  1.05 ms  +50.0 us  +5.0%  compute",
        "      4        4         0   0.0%  launches",
        "",
        "     A       B    change          launches  slower",
        "250 us  300 us  +50.0 us  +20.0%         1  layers.2 > buf* = mm",
    ]
    assert gate(build, before, after, "--format=csv") == SLOWER
    assert build.kernmark("diff", before, after, "--gate=6").stdout == result.stdout
    assert build.kernmark("diff", before, after).stdout == result.stdout
    assert "faster" in build.kernmark("diff", after, before, "--gate=0").stdout


def test_every_format_says_the_same_and_equal_layers_are_one_row(build, trace):
    """The first step is slow in A alone, which must not count in any format."""
    before = trace(lambda export, step: [layers(count=12)(export, step) for _ in range(9 if step == 1 else 1)])
    after = trace(layers(range(12), count=12), 20)
    expected = {"(step)": 600 * US, "(step) compute": 600 * US, "(step) launches": 0, "layers.* > buf* = mm": 600 * US}
    rows = list(csv.DictReader(io.StringIO(build.kernmark("diff", before, after, "-f", "csv").stdout)))
    assert list(rows[0]) == ["label", "a_runs", "a_ns_per_run", "b_runs", "b_ns_per_run", "change_ns"]
    assert {row["label"]: int(row["change_ns"]) for row in rows} == expected
    rows = json.loads(build.kernmark("diff", before, after, "-f", "json").stdout)
    assert {row["label"]: row["change_ns"] for row in rows} == expected
    assert (rows[0]["a_ns_per_run"], rows[0]["verdict"]) == (3000 * US, "slower")
    last = build.kernmark("diff", before, after).stdout.splitlines()[-1]
    assert last == "3.00 ms  3.60 ms  +600 us  +20.0%        12  layers.* > buf* = mm"


def test_noise_and_renumbered_buffers_are_no_change(build, trace):
    text = build.kernmark("diff", trace(layers()), trace(layers(first_buffer=17, jitter=20 * US)), "--gate=0").stdout
    assert "within the noise" in text
    assert text.endswith("No label's GPU time has changed beyond the noise.\n")


@pytest.mark.parametrize(
    ("microseconds", "expected"),
    [
        pytest.param(lambda step: 1000 + 100 * step, SLOWER, id="a leak"),
        pytest.param(lambda step: 1000 if step < 20 else 1200, SLOWER, id="slower from the middle on"),
        pytest.param(lambda step: 5000 if step % 3 == 0 else 1000, SLOWER, id="every third step"),
        pytest.param(lambda step: 9000 if step % 13 == 0 else 1000, SLOWER, id="three stalls"),
        pytest.param(lambda step: 9000 if step == 20 else 1000, CANNOT_TELL, id="one stall"),
        pytest.param(lambda step: 930, NO_SLOWER, id="faster"),
        pytest.param(lambda step: 1020, NO_SLOWER, id="inside the gate"),
        pytest.param(lambda step: 9000 if step < 4 else 1000, NO_SLOWER, id="a longer warm-up"),
    ],
)
def test_the_verdict_on_a_gpu_bound_step(build, trace, microseconds, expected):
    assert gate(build, trace(on_gpu(lambda _: 1000)), trace(on_gpu(microseconds))) == expected


def test_a_clock_that_drifts_in_the_baseline_is_noise(build, trace):
    drifting = trace(on_gpu(lambda step: 1000 + 60 * (step > 20)))
    assert gate(build, drifting, trace(on_gpu(lambda _: 1070))) == CANNOT_TELL


def test_a_wait_that_is_new_in_a_gpu_bound_step_is_slower(build, trace):
    def sleeps(export, step):
        export.now = export.gpu_now + 1000 * US
        op(export, "mm", 10_000)

    assert gate(build, trace(on_gpu(lambda _: 10_000)), trace(sleeps)) == SLOWER


@pytest.mark.parametrize(("second", "expected"), [(400, NO_SLOWER), (700, SLOWER)])
def test_every_kind_counts(build, trace, second, expected):
    def halves(microseconds):
        return lambda export, step: op(export, "critic", 2000) if step % 2 else op(export, "generator", microseconds)

    assert gate(build, trace(halves(400)), trace(halves(second), 61)) == expected


def test_a_trainer_beside_a_faster_helper_process(build, tmp_path):
    for side, trainer in (("a", 40_000), ("b", 120_000)):
        (tmp_path / side).mkdir()
        steps_of(
            Export(tmp_path / side / "trainer.sqlite", 1), lambda export, _, us=trainer: op(export, "train", us), 20
        )
        steps_of(Export(tmp_path / side / "helper.sqlite", 2), lambda export, _: op(export, "decode", 5000), 300)
    result = build.kernmark("diff", tmp_path / "a", tmp_path / "b", "--gate=3", check=False)
    assert result.returncode == SLOWER
    assert result.stdout.startswith("A step of train takes 40.0 ms in A and 120 ms in B")


@pytest.mark.parametrize(("microseconds", "expected"), [(1000, NO_SLOWER), (1600, CANNOT_TELL), (2000, SLOWER)])
def test_one_pair_of_host_bound_runs_shows_only_a_large_change(build, trace, microseconds, expected):
    assert gate(build, trace(on_host(1000)), trace(on_host(microseconds))) == expected


def test_several_runs_for_a_side_show_a_smaller_one(build, trace, tmp_path):
    before, after, equal = ([trace(on_host(us + 20 * run)) for run in range(3)] for us in (1000, 1200, 1010))
    assert gate(build, *before, "--vs", *after) == SLOWER
    assert gate(build, *before, "--vs", *equal) == NO_SLOWER
    for side, runs in (("before", before), ("after", after)):
        for run in runs:
            (tmp_path / side / run.stem).mkdir(parents=True)
            shutil.copy(run, tmp_path / side / run.stem)
    result = build.kernmark("diff", tmp_path / "before", tmp_path / "after", "--gate=3", check=False)
    assert (result.returncode, "117 steps of 3 runs in A" in result.stdout) == (SLOWER, True)


def test_equal_runs_with_varying_sizes_never_fail(build, trace):
    def varying(seed):
        chance = random.Random(seed)
        return trace(on_gpu(lambda _: chance.randint(500, 1500)))

    assert SLOWER not in {gate(build, varying(2 * pair), varying(2 * pair + 1)) for pair in range(20)}


@pytest.mark.parametrize(
    ("steps", "cause"), [(1, "in B, there are fewer than 3 steady steps"), (0, "in B, no step was found")]
)
def test_a_run_that_ended_early_cannot_pass(build, trace, export, steps, cause):
    export.launch("load")
    short = trace(on_gpu(lambda _: 100), steps) if steps else export.close()
    result = build.kernmark("diff", trace(on_gpu(lambda _: 1000)), short, "--gate=3", check=False)
    assert (result.returncode, cause in result.stderr) == (CANNOT_TELL, True)


@pytest.mark.parametrize("count", [1, 3])
def test_it_takes_two_traces_unless_their_sides_are_given(build, trace, count):
    result = build.kernmark("diff", *[trace(on_gpu(lambda _: 1))] * count, check=False)
    assert (result.returncode, "--vs" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("microseconds", "mhz", "status"),
    [(1100, 900, CANNOT_TELL), (1100, 1000, SLOWER), (1300, 900, SLOWER), (1000, 900, NO_SLOWER)],
)
def test_a_slower_clock_is_told_from_slower_code(build, tmp_path, microseconds, mhz, status):
    def run_at(name, microseconds, mhz):
        export = Export(tmp_path / f"{name}.sqlite")
        export.add_gpus()
        write_clock_samples(tmp_path / f"{name}-1.kmgpu", "h100", mhz, 1000 * US, 40)
        return steps_of(export, on_gpu(lambda _: microseconds), 40)

    runs = run_at("a", 1000, 1000), run_at("b", microseconds, mhz)
    result = build.kernmark("diff", *runs, "--gate=3", check=False)
    assert result.returncode == status
    assert ("the GPU's clock, worth up to +111 us" in result.stdout) == (mhz == 900)
    assert ("the GPU's clock was lower in B" in result.stderr) == (status == CANNOT_TELL)
    step = json.loads(build.kernmark("diff", *runs, "--format=json").stdout)[0]
    assert (step["a_clock_hz"], step["b_clock_hz"]) == (10**9, mhz * 10**6)
