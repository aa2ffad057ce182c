"""The tree, its options, and the other text formats."""

import csv
import io
import json
import sqlite3

import pytest

from support.launches import column, exported


def test_the_tree(build, plain_trace, model):
    assert build.kernmark("report", plain_trace(), "--map", model, "--skip=1", "--fold").stdout.splitlines() == [
        "GPU time   share  launches       compute    memory  label",
        " 11.0 us  100.0%        16  2.00 TFLOP/s  100 GB/s  all GPU work",
        " 10.4 us   94.5%        14  2.00 TFLOP/s  100 GB/s  ├─ net",
        " 10.4 us   94.5%        14  2.00 TFLOP/s  100 GB/s  │  └─ forward",
        " 10.0 us   90.9%        12  2.00 TFLOP/s  100 GB/s  │     ├─ layers.*",
        " 8.00 us   72.7%         8  2.00 TFLOP/s            │     │  ├─ mlp",
        " 8.00 us   72.7%         8  2.00 TFLOP/s            │     │  │  └─ buf* = mm  (model.py:7)",
        " 2.00 us   18.2%         4                100 GB/s  │     │  └─ out* = gelu",
        "  400 ns    3.6%         2                          │     └─ in",
        "  600 ns    5.5%         2                          └─ (unattributed)",
        "  600 ns    5.5%         2                             └─ sgd",
    ]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--depth=1"], ["net", "(unattributed)"]),
        (["--group-by=source,phase"], ["model.py:7", "forward", "forward", "(unattributed)"]),
        (["-g", "KERNEL", "--top=2"], ["gemm  (model.py:7)", "reduce  (model.py:7)", "(4 more)"]),
    ],
)
def test_depth_and_grouping(build, plain_trace, model, options, names):
    lines = build.kernmark("report", "--map", model, *options, plain_trace()).stdout.splitlines()
    assert [line.split("─ ")[1] for line in lines[2:]] == names


def test_each_invocation(build, plain_trace, model):
    steps = build.report(plain_trace(), "--map", model, "--invocations")
    assert [(step["invocation"], step["gpu_ns"]) for step in steps] == [("1", 52000), ("2", 5200), ("3", 5200)]
    assert {(step["launches"], step["host_ns"], step["idle_ns"], step["longest_gap_ns"]) for step in steps} == {
        (7, 130, 70, 30)
    }


def test_ranks_merge_with_their_spread(build, plain_trace, model, tmp_path):
    traces = [plain_trace("rank0"), plain_trace("rank1", gemm=3000, pid=2)]
    merged = json.loads(build.kernmark("report", tmp_path, traces[0], "--map", model, "--skip=1", "-f", "json").stdout)
    assert merged["processes"] == ["rank0, pid 1", "rank1, pid 2"]
    assert merged["gpu_ns"] == sum(row["gpu_ns"] for row in merged["rows"]) == 30000
    assert merged["unattributed_ns"] == 1200
    assert merged["rows"][0] == {
        "ranges": [], "program": "net", "phase": "forward", "scope": ["layers.0", "mlp"], "buffer": "buf0 = mm",
        "kernel": "gemm", "source": "model.py:7", "launches": 4, "gpu_ns": 8000, "flops": 16e6, "bytes": 0,
        "gpu_ns_by_process": [2000, 6000],
    }  # fmt: skip
    assert "11.0 us to 19.0 us #1" in build.kernmark("report", *traces, "--map", model, "--skip=1").stdout


def test_diff_compares_per_step(build, plain_trace, model):
    arguments = ["diff", plain_trace("a"), plain_trace("b", steps=7, gemm=1500), "--map", model, "--skip=1", "--fold"]
    assert build.kernmark(*arguments).stdout.splitlines()[-2:] == [
        "      A        B    change          launches  slower",
        "4.00 us  5.00 us  +1.00 us  +25.0%         4  net > forward > layers.* > mlp > buf* = mm",
    ]
    assert json.loads(build.kernmark(*arguments, "--format=json").stdout)[0]["change_ns"] == 1000


def test_hostile_labels_stay_text(build, hostile_trace):
    trace, text = hostile_trace
    for view in ([], ["--invocations"]):
        shown = build.kernmark("report", trace, *view).stdout
        assert "\\x1b[2J\\u202e" in shown
        assert "\x1b" not in shown
    _, row = csv.reader(io.StringIO(build.kernmark("report", trace, "--format=csv").stdout))
    assert row == [f"'{text}"] * 5 + ["1", "100"]
    assert json.loads(build.kernmark("report", trace, "--format=json").stdout)["rows"][0]["buffer"] == text


NUMBERED = ["Step_{}", "step{}", "STEP {}", "ProfilerStep#{}", "iter-{}", "TrainStep{}", "epoch={}", "req[{}]", "{}"]
DIFFERENT = ["conv1d", "conv2d", "cast f16", "cast f32", "gemm_bf16", "gemm_fp8", "3x3", "1x1", "e4m3", "fc1", "fc2"]


def test_folding_merges_numbered_ranges_and_keeps_ops_and_types_apart(build, export):
    for name in [form.format(number) for form in NUMBERED for number in (0, 17)] + DIFFERENT:
        export.push(name, domain="")
        export.launch("k")
        export.pop("")
    expected = {form.format("*"): 2 for form in NUMBERED} | dict.fromkeys(DIFFERENT, 1)
    assert {row["scope"]: row["launches"] for row in build.report(export.close(), "--fold")} == expected


def test_folding_keeps_the_ops_of_buffers_apart(build, export):
    for name in [
        "buf1 = conv1d",
        "buf2 = conv1d",
        "buf3 = conv2d",
        "scale f16 BLOCK=64",
        "scale f32 BLOCK=64",
        "send 2.5 MiB",
        "_vllm_fa3_C::fwd",
    ]:
        export.push(name, 4)
        export.launch("k")
        export.pop()
    assert {row["buffer"]: row["launches"] for row in build.report(export.close(), "--fold")} == {
        "buf* = conv1d": 2,
        "buf* = conv2d": 1,
        "scale f16 BLOCK=64": 1,
        "scale f32 BLOCK=64": 1,
        "send * MiB": 1,
        "_vllm_fa3_C::fwd": 1,
    }


def test_each_grid_of_one_site_has_its_own_row(build, export):
    for _ in range(3):
        export.launch("k")
    trace = export.close()
    with sqlite3.connect(trace) as database:
        for column in ("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"):
            database.execute(f"ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD {column} DEFAULT 1")
        database.execute("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET gridX = 8 WHERE rowid > 1")
    assert [(row["grid"], row["launches"]) for row in build.report(trace, "-g", "kernel,grid")] == [
        ("8x1x1", 2),
        ("1x1x1", 1),
    ]


def launch_in(export, *ranges):
    """Each is a name, and its category in kernmark's domain, or None for a range of the application."""
    for name, category in ranges:
        export.push(name, category, domain="kernmark" if category else "")
    export.launch("k")
    for _, category in reversed(ranges):
        export.pop("kernmark" if category else "")


@pytest.mark.parametrize(
    ("ops", "scopes"),
    [
        ("linear gelu linear", {"mlp.0": 2, "mlp.1": 2, "mlp.2": 2}),
        ("linear linear", {"mlp.*": 4}),
        ("conv2d linear linear linear", {"mlp.0": 2, "mlp.*": 6}),
    ],
)
def test_only_equal_siblings_fold(build, export, ops, scopes):
    for layer in range(2):
        for number, op in enumerate(ops.split()):
            launch_in(export, ("Net", 1), (f"layers.{layer}", 3), (f"mlp.{number}", 3), (op, 4))
    trace = export.close()
    rows = build.report(trace, "--fold")
    assert {row["scope"]: row["launches"] for row in rows} == {f"layers.*/{name}": n for name, n in scopes.items()}
    assert ("mlp.*" in build.kernmark("explain", trace, "--format=json").stdout) == ("mlp.*" in scopes)


def test_a_librarys_own_range_is_inside_the_model(build, export):
    launch_in(export, ("train", None), ("Net", 1), ("head", 3), ("sort", 4), ("cub::DeviceRadixSort", None))
    launch_in(export, ("ncclAllReduce", None))
    launch_in(export, ("nccl_setup", None), ("Net", 1))
    assert sorted(column(exported(build, export.close()), "path")) == [
        "app_range:ncclAllReduce",
        "app_range:nccl_setup program:Net",
        "app_range:train program:Net module:head function:cub::DeviceRadixSort op:sort",
    ]
