"""`kernmark memory` on a real PyTorch, whose allocator is real on the stand-in too."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.explanation import explained
from support.files import comment_at
from support.memory import FAILURES, SCRIPT, TRAINING, check_failure, check_training, figures_of, memory_in

SMALL_GPU = {"STANDIN_MEMORY_MIB": 2048}


@pytest.fixture
def fill(pytorch, tmp_path):
    def run_case(*arguments, name="out", flags=(), **variables):
        outcome = pytorch.run(
            tmp_path, name, SCRIPT, *arguments, profiler="cupti", flags=flags, check=False, **variables
        )
        return memory_in(pytorch.build, outcome.folder), outcome.result

    return run_case


@pytest.mark.parametrize("case", TRAINING)
def test_the_peak_and_its_kinds_are_pytorchs_own(fill, case):
    found, result = fill(case)
    check_training(found, figures_of(result), case)


def test_expandable_segments_are_not_counted_twice(fill):
    found, result = fill("eager", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    check_training(found, figures_of(result), "eager")
    assert found["outside_bytes"] == 0


def test_gradients_need_no_optimizer(fill):
    found, result = fill("by_hand")
    assert max(point["gradients"] for point in found["curve"]) == figures_of(result)["gradients"]


def test_a_peak_has_the_same_rows_once_the_op_hooks_are_off(fill):
    late, early = (fill(case, name=case)[0] for case in ("late_peak", "early_peak"))
    assert (late["peak"].pop("step"), early["peak"].pop("step")) == (56, 2)
    assert (late["peak"], late["rows"]) == (early["peak"], early["rows"])


def test_a_step_that_takes_another_way_gets_its_own_labels(fill):
    found, result = fill("another_expert")
    (row,) = [
        row for row in found["rows"] if row["kind"] != "parameters" and row["bytes"] >= figures_of(result)["size"]
    ]
    assert row["label"] == found["peak"]["label"] == "Choice > inference > experts.1 > linear"


def test_a_paused_job_has_its_sizes_and_kinds(fill, pytorch, tmp_path):
    (paused, result), (recorded, _) = fill("eager", flags=["--paused"]), fill("eager", name="recorded")
    assert paused["peak_bytes"] == figures_of(result)["peak"]
    for kind in ("parameters", "optimizer", "gradients"):
        assert paused["kinds"][kind] == recorded["kinds"][kind]
    assert paused["kinds"]["activations"] == pytest.approx(recorded["kinds"]["activations"], rel=0.1)
    assert "Net > layers.3 > up" in {row["label"] for row in paused["rows"]}
    assert "of the peak has no label" in pytorch.build.kernmark("memory", tmp_path / "out").stdout


@pytest.mark.parametrize("case", FAILURES)
def test_running_out_gets_its_cause_and_a_remedy_that_works(fill, case):
    check_failure(*fill(case, **SMALL_GPU), case)
    assert fill(case, "fixed", name="fixed", **SMALL_GPU, **FAILURES[case][1])[1].returncode == 0


def test_another_process_is_a_cause(fill):
    found, _ = fill("half_of_the_gpu", STANDIN_TAKEN_MIB=1200, **SMALL_GPU)
    assert (found["out_of_memory"]["cause"], found["out_of_memory"]["foreign_bytes"]) == ("another_process", 1200 << 20)


@pytest.mark.parametrize(
    ("case", "status", "is_its_end"), [("survives", 0, False), ("other_error", 1, False), ("gives_up", 1, True)]
)
def test_a_caught_error_is_the_end_only_if_the_program_gives_up(fill, case, status, is_its_end):
    found, result = fill(case)
    assert (result.returncode, bool(found["out_of_memory"]), "Out of memory on" in result.stderr) == (
        status,
        is_its_end,
        is_its_end,
    )


def test_a_leak_is_a_finding_and_fails_the_gate(fill, pytorch, tmp_path):
    build, leaking, steady = pytorch.build, tmp_path / "out", tmp_path / "steady"
    found, result = fill("leak")
    assert [(comment_at(SCRIPT, each["source"]), each["bytes_per_step"]) for each in found["growth"]] == [
        ("leak", 2 << 20)
    ]
    assert "but it grows by 2.00 MiB a step" in result.stderr
    finding = explained(build, leaking)["findings"][-1]
    assert (finding["kind"], comment_at(SCRIPT, finding["source"])) == ("memory_growth", "leak")

    before, _ = fill("eager", name="steady")
    assert build.kernmark("diff", steady, leaking, "--gate-memory=5", check=False).returncode == 3
    step = json.loads(build.kernmark("diff", leaking, steady, "--gate-memory=0", "--format=json").stdout)[0]
    assert (step["a_peak_bytes"], step["b_peak_bytes"]) == (found["peak_bytes"], before["peak_bytes"])

    build.kernmark("export", leaking, "-o", tmp_path / "export.sqlite")
    with closing(sqlite3.connect(tmp_path / "export.sqlite")) as export:
        kinds = dict(export.execute("SELECT kind, sum(bytes) FROM allocations GROUP BY kind"))
    assert kinds == {kind: size for kind, size in found["kinds"].items() if size}


@pytest.mark.parametrize("case", ["bounded", "losses", "lengths"])
def test_look_alikes_of_a_leak(fill, case):
    assert fill(case)[0]["growth"] == []


def test_the_profile_grows_with_neither_steps_nor_allocations(fill, tmp_path):
    sizes = {}
    for case in ("eager", "long", "many"):
        found, _ = fill(case, name=case)
        (sizes[case],) = (file.stat().st_size for file in (tmp_path / case).glob("*.kmmem"))
    assert [(row["count"], comment_at(SCRIPT, row["source"])) for row in found["rows"]] == [(1_000_000, "many")]
    assert sizes["many"] < sizes["long"] < 1.01 * sizes["eager"]
