"""Finding steps. Each trace is constructed, so its steps and their times are known."""

import sqlite3

import pytest

from support.build import run
from support.explanation import US, explained, op, steps_of
from support.export import PINNED_TO_GPU, TO_HOST, Export
from support.launches import exported


def transformer(export, layers=6, product="gemm", ends=("embed", "head")):
    """Takes 100 us for each layer, and 50 us at each end."""
    export.launch(ends[0], 50 * US)
    for _ in range(layers):
        for name in ("norm", product, "softmax", product):
            export.launch(name, 25 * US)
    export.launch(ends[1], 50 * US)


def summary(found):
    return found["steps_from"], found["step"]["steady"], found["step"]["wall_ns"]


def test_the_period_of_a_plain_trace_is_the_step_and_not_the_layer(build, export):
    for _ in range(20):
        transformer(export)
    assert summary(explained(build, export.close())) == ("period", 19, 700 * US)


def test_an_autotuner_with_more_launches_than_the_steps_is_warm_up(build, export):
    for trial in range(300):
        for name in ("flush", f"trial{trial // 10}", "check"):
            export.launch(name, 9 * US)
    for _ in range(8):
        transformer(export)
    found = explained(build, export.close())
    assert summary(found) == ("period", 7, 700 * US)
    assert found["left_out"] == {"steps": 1, "ns": 900 * 9 * US + 700 * US}


def test_logging_in_every_tenth_step_makes_no_longer_step(build, export):
    for step in range(60):
        transformer(export)
        if step % 10 == 9:
            export.launch("mean", 1)
    found = explained(build, export.close())
    assert (found["step"]["count"], round(found["step"]["wall_ns"] / US)) == (60, 700)


@pytest.mark.parametrize(("uploads_each", "launches"), [(True, 202), (False, 1)], ids=["frames", "snapshots"])
def test_passes_between_an_upload_and_a_download_are_one_step(build, export, uploads_each, launches):
    for number in range(12):
        if uploads_each or number == 0:
            export.launch(PINNED_TO_GPU, US)
        for _ in range(200):
            export.launch("smooth", US)
        export.launch(TO_HOST, US)
    assert explained(build, export.close())["step"]["launches"] == pytest.approx(launches, abs=0.1)


def test_a_cycle_in_which_no_kernel_comes_once(build, export):
    for _ in range(12):
        for name in ["smooth", "restrict"] * 3 + ["smooth"] + ["prolong", "smooth"] * 3:
            export.launch(name, 10 * US)
    assert explained(build, export.close())["step"]["wall_ns"] == 130 * US


def test_a_program_with_no_period_is_one_step(build, export):
    for name in ["read", "count", *["sort"] * 4, "scan", "a", "b", "c", "write"]:
        export.launch(name, 10 * US)
    found = explained(build, export.close())
    assert (*summary(found), found["left_out"]["steps"]) == ("none", 1, 110 * US, 0)


def test_numbered_ranges_count_steps_and_not_epochs_or_layers(build, export):
    for epoch in range(3):
        export.push(f"epoch {epoch}", domain="")
        for step in range(4):
            export.push(f"batch_{100 + 4 * epoch + step}", domain="")
            for layer in range(5):
                export.push(f"layer{layer}", domain="")
                export.launch("gemm", 10 * US)
                export.pop(domain="")
            export.pop(domain="")
        export.pop(domain="")
    found = explained(build, export.close())
    assert summary(found) == ("ranges", 11, 50 * US)
    assert [step["number"] for step in found["steps"]] == list(range(101, 112))


def call(export, phase, number, model="Net", **shape):
    export.push(model, 1, number)
    export.push(phase, 2)
    transformer(export, **shape)
    export.pop()
    export.pop()


def test_slow_first_steps_are_warm_up_and_validation_is_a_kind_of_its_own(build, export):
    for step in range(1, 21):
        export.begin_step(step)
        for batch in range(3 if step % 8 == 0 else 0):
            call(export, "inference", step + batch, layers=1)
        export.now = max(export.now, export.gpu_now + (5000 * US if step <= 3 else -500 * US))
        call(export, "forward", step)
    found = explained(build, export.close())
    assert found["steps_from"] == "marks"
    assert found["left_out"]["steps"] == 3
    kinds = [(kind["step"]["count"], kind["step"]["steady"], kind["step"]["wall_ns"]) for kind in found["kinds"]]
    assert kinds == [(20, 17, 700 * US), (6, 6, 200 * US)]


@pytest.mark.parametrize(("layers", "counts"), [(0, [12]), (40, [6, 12])])
def test_a_loop_before_the_main_one_is_set_up_unless_it_does_much_work(build, export, layers, counts):
    for number in range(1, 7):
        export.now = export.gpu_now + 20_000 * US
        call(export, "inference", number, model="Encoder", layers=layers, ends=("load", "pool"))
    for step in range(1, 13):
        call(export, "forward", step)
        call(export, "backward", step)
        export.launch("adam", 50 * US)
    assert [kind["step"]["count"] for kind in explained(build, export.close())["kinds"]] == counts


def test_prefill_and_decode_are_apart(build, export):
    for number in range(1, 41):
        call(export, "inference", number, **({"layers": 6, "product": "gemv"} if number % 10 != 1 else {"layers": 7}))
    found = explained(build, export.close())
    assert found["steps_from"] == "model_calls"
    assert [(kind["step"]["count"], kind["step"]["wall_ns"]) for kind in found["kinds"]] == [
        (36, 700 * US),
        (4, 800 * US),
    ]


def test_layers_are_no_steps_in_a_trace_that_begins_and_ends_among_them(build, tmp_path):
    whole = ["embed", *["norm", "gemm", "softmax"] * 20, "head"] * 6
    export = Export(tmp_path / "cut.sqlite")
    for name in whole[23:-17]:
        export.launch(name, (5 if name in ("embed", "head") else 100) * US)
    assert explained(build, export.close())["step"]["wall_ns"] == 6010 * US


def test_a_faster_run_with_other_kernels_has_the_same_step(build, tmp_path):
    def traced(name, layer):
        export = Export(tmp_path / name)
        for kernel, microseconds in [("gather", 10), *layer * 12, ("vocabulary", 300)] * 6:
            export.launch(kernel, microseconds * US)
        return export.close()

    eager = traced("a.sqlite", [("norm", 100), ("project", 300), ("scores", 300), ("project", 300)])
    fused = traced("b.sqlite", [("attention", 500), ("project", 400)])
    assert build.kernmark("diff", eager, fused, "--gate=3").stdout.startswith(
        "A step takes 12.3 ms in A and 11.1 ms in B"
    )


def in_range(export, name, *launches):
    export.push(name, domain="")
    for kernel, microseconds in launches:
        export.launch(kernel, microseconds * US)
    export.pop(domain="")


def test_two_numbered_steps_are_enough(build, export):
    for number in (10, 11):
        in_range(export, f"training_step_{number}", *[("norm", 10), ("gemm", 90)] * 12, *[("gemm_grad", 200)] * 12)
    assert summary(explained(build, export.close())) == ("ranges", 1, 3600 * US)


def test_a_numbered_warm_up_does_not_hide_the_steps_after_it(build, export):
    for number in range(4):
        in_range(export, f"warmup step {number}", ("forward", 700), ("backward", 1300))
    for _ in range(10):
        in_range(export, "iteration", ("forward", 500), ("backward", 500))
    assert summary(explained(build, export.close()))[1:] == (10, 1000 * US)


def test_micro_steps_are_parts_of_a_step(build, export):
    for number in range(5):
        export.push(f"training_step_{number}", domain="")
        for micro in range(4):
            in_range(export, f"micro_step_{micro}", ("forward", 300), ("backward", 600))
        export.launch("update", 400 * US)
        export.pop(domain="")
    assert summary(explained(build, export.close())) == ("ranges", 4, 4000 * US)


@pytest.mark.parametrize("name", ["step {}/50", "epoch 3, iter {}", "request {:08x}-x"])
def test_a_range_with_a_total_or_an_id_is_one_step(build, export, name):
    for number in range(1, 51):
        in_range(
            export,
            name.format(number * 0x9E3779B if "request" in name else number),
            ("first", 1),
            *[("a", 1), ("b", 1)] * 20,
        )
    found = explained(build, export.close())
    assert (found["step"]["count"], found["step"]["launches"], len(found["sites"])) == (50, 41, 3)
    assert "request" in name or [step["number"] for step in found["steps"]] == list(range(2, 51))


def gan(export, marks_halves):
    for number in range(20):
        for half, model in enumerate(("Critic", "Generator")):
            if marks_halves:
                export.begin_step(2 * number + half + 1)
            for phase in ("forward", "backward"):
                call(export, phase, number, model=model)
            export.push("optimizer", 2)
            op(export, "_fused_adam_", 100)
            export.pop()
    return export.close()


@pytest.mark.parametrize("marks_halves", [False, True], ids=["no marks", "an earlier release's marks"])
def test_a_gans_two_updates_are_one_step(build, export, marks_halves):
    found = explained(build, gan(export, marks_halves))
    assert (found["name"], found["step"]["count"], found["step"]["wall_ns"]) == ("Critic + Generator", 20, 3000 * US)


def test_the_programs_own_marks_are_final(build, export):
    export.string(f"kernmark-process-1 {export.pid} steps 2")
    kinds = explained(build, gan(export, marks_halves=True))["kinds"]
    assert sorted((kind["name"], kind["step"]["count"], kind["step"]["wall_ns"]) for kind in kinds) == [
        ("Critic", 20, 1500 * US),
        ("Generator", 20, 1500 * US),
    ]
    assert sum(kind["share"] for kind in kinds) == pytest.approx(1)


def paused_in(export, steps):
    def work(export, step):
        if step in steps:
            export.now = export.gpu_now + 700_000 * US
        export.push("copy_", 4, 77)
        export.launch("k", 5800 * US)
        export.pop()

    export.string("kernmark-site-1 77 train.py:88\n{}")
    return steps_of(export, work, 32)


def test_a_rare_pause_is_a_stall_and_no_part_of_the_mean(build, export):
    trace = paused_in(export, [12])
    found = explained(build, trace)
    assert (found["step"]["wall_ns"], found["findings"]) == (5800 * US, [])
    ((step, ns, source, share),) = [
        (each["step"], each["ns"], each["source"], each["share"]) for each in found["stalls"]
    ]
    assert (step, round(ns / US), source, round(share, 2)) == (12, 705_800, "train.py:88", 0.8)
    assert "1 stall, with 80.2% of the run" in build.kernmark("explain", trace).stdout


def test_a_common_pause_is_a_part_of_the_mean(build, export):
    found = explained(build, paused_in(export, [8, 16, 24, 32]))
    assert (round(found["step"]["wall_ns"] / US), found["stalls"]) == (5800 + round(4 * 700_000 / 31), [])


def test_a_run_that_ends_in_its_first_forward_pass_has_no_step_and_gets_no_advice(build, export):
    for _ in range(9):
        for name in ("uniform", "fill", "uniform", "tril"):
            export.now += 300 * US
            export.launch(name, 10 * US)
    call(export, "forward", 1, layers=1)
    trace = export.close()
    found = explained(build, trace)
    assert (found["steps_from"], found["findings"], found["covered_share"]) == ("none", [], 0)
    assert "may have failed" in build.kernmark("explain", trace).stdout.splitlines()[0]


def test_steps_that_are_a_small_part_of_the_run_give_no_advice(build, export):
    for step in range(1, 6):
        export.begin_step(step)
        export.now += 1000 * US
        export.push("optimizer", 2)
        op(export, "sgd", 10)
        export.pop()
    export.begin_step(6)
    for name in ("sort", "scan", "merge"):
        export.launch(name, 10_000 * US)
    found = explained(build, export.close())
    assert (found["covered_share"] < 0.01, found["findings"]) == (True, [])
    assert found["doubt"] == "most of the GPU time is in no step that repeats"


def test_the_export_has_the_table_of_steps(build, export, tmp_path):
    build.kernmark("export", paused_in(export, [12]), "-o", tmp_path / "out.sqlite")
    database = sqlite3.connect(tmp_path / "out.sqlite")
    roles = database.execute("SELECT role, count(*), min(number) FROM steps GROUP BY role").fetchall()
    assert roles == [("stall", 1, 12), ("steady", 30, 2), ("warm_up", 1, 1)]
    assert (
        database.execute("SELECT number, launches FROM steps").fetchall()
        == database.execute("SELECT step, count(*) FROM launches GROUP BY step").fetchall()
    )
    database.close()


@pytest.mark.plain_build
@pytest.mark.parametrize(
    "command", [["explain", "--format=html"], ["diff", "trace.sqlite"]], ids=lambda words: words[0]
)
def test_numbered_ranges_take_no_memory_for_each_launch(build, export, tmp_path, command):
    for step in range(1000):
        export.push(f"step {step}", domain="")
        for layer in range(100):
            export.push(f"layers.{layer}", 3)
            export.launch("k")
            export.pop()
        export.pop(domain="")
    measured = [
        "/usr/bin/env",
        "python3",
        "-c",
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)",
    ]
    kibibytes = run([*measured, build.command, *command, export.close(), "-o", "out"], cwd=tmp_path).stdout
    assert int(kibibytes) < 40 * 1024
    assert (tmp_path / "out").stat().st_size < 300_000


@pytest.fixture
def marked(tmp_path):
    export = Export(tmp_path / "marked.sqlite")
    for step in range(1, 7):
        export.begin_step(step)
        for _ in range(step):
            export.launch("work", 10 * US)
    return export.close()


@pytest.mark.parametrize(("choice", "launches"), [("2:4", 5), ("5:", 11), (":3", 3), ("3:99", 18)])
def test_a_range_of_steps_in_a_report_and_an_export(build, marked, choice, launches):
    assert [row["launches"] for row in build.report(marked, "--steps", choice)] == [launches]
    assert len(exported(build, marked, "--steps", choice)) == launches


def test_steady_steps_in_a_report(build, plain_trace):
    rows = build.report(plain_trace(steps=6), "--steps=steady")
    assert {row["kernel"]: row["launches"] for row in rows} == {
        "start": 5,
        "gemm": 10,
        "reduce": 10,
        "act": 10,
        "sgd": 5,
    }


@pytest.mark.parametrize("command", ["explain", "report"])
@pytest.mark.parametrize(
    ("choice", "status", "message"),
    [
        ("7:9", 1, "which are 1 to 6"),
        ("4:4", 2, "A below B"),
        ("3", 2, "A:B"),
        ("-1:2", 2, "A:B"),
        ("1:1e99", 2, "A:B"),
    ],
)
def test_a_bad_choice_of_steps(build, marked, command, choice, status, message):
    result = build.kernmark(command, marked, f"--steps={choice}", check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
