"""Stored memory profiles, and the advice that uses them."""

import json
import shutil

import pytest

from support.build import FIXTURES
from support.memory import memory_in

STORED = FIXTURES / "memory/format-1-out-of-memory.kmmem"
GIB = 1 << 30


def failure_with(build, tmp_path, rows, phase="forward", requested=GIB // 8, **moment):
    """On a GPU of 80 GiB. A row is its kind, its GiB and its phase."""
    listed = [{"kind": kind, "bytes": size * GIB, "phase": its_phase} for kind, size, its_phase in rows]
    failure = {"rows": listed, "phase": phase, "requested": requested, "outcome": "fatal"}
    failure |= {"reserved": sum(row["bytes"] for row in listed)} | {key: size * GIB for key, size in moment.items()}
    device = {"allocator": "pytorch", "total": 80 * GIB, "peak": {"rows": listed}, "failure": failure}
    (tmp_path / "trace-1-1.kmmem").write_text(json.dumps({"kernmark_memory": 1, "devices": [device]}))
    return memory_in(build, tmp_path)["out_of_memory"]


def test_format_1_opens_whole(build):
    found = memory_in(build, STORED)
    failure = found["out_of_memory"]
    assert (failure["label"], failure["source"]) == ("Net > forward > layers.4 > tanh", "fills_memory.py:29")
    assert (failure["cause"], failure["kinds"]["parameters"], found["total_bytes"]) == (
        "live_tensors",
        12_613_632,
        2 * GIB,
    )
    assert max(sum(point[kind] for kind in found["kinds"]) for point in found["curve"]) == found["peak_bytes"]
    assert (
        "4  activations  Net > forward > layers.* > tanh  (fills_memory.py:29)\n"
        in build.kernmark("memory", STORED).stdout
    )


MODEL = [("parameters", 18, ""), ("gradients", 18, ""), ("optimizer", 36, "")]
BATCH = [("parameters", 10, ""), ("activations", 63, "forward")]


@pytest.mark.parametrize(
    ("rows", "facts", "cause", "words"),
    [
        ([*MODEL, ("activations", 7, "forward")], {}, "live_tensors", "Shard them"),
        (
            [*MODEL, ("temporary", 7, "optimizer")],
            {"phase": "optimizer", "requested": 4 * GIB},
            "live_tensors",
            "fused",
        ),
        ([("other", 79, "")], {}, "live_tensors", "Delete the largest"),
        (BATCH, {"requested": 100 * GIB}, "live_tensors", "Check the sizes"),
        (BATCH, {"reserved": 78, "foreign": 2}, "live_tensors", "Halve the batch"),
        ([("activations", 50, "forward")], {"reserved": 80}, "fragmentation", "segments"),
        ([("activations", 50, "forward")], {"reserved": 80, "kept_for_graphs": 28}, "live_tensors", "Halve the batch"),
        ([("activations", 50, "forward")], {"reserved": 65, "requested": 40 * GIB}, "live_tensors", "Halve the batch"),
        ([("activations", 40, "forward")], {"foreign": 40}, "another_process", "nvidia-smi"),
        ([("activations", 40, "forward")], {"foreign": 20, "limit": 40}, "live_tensors", "Halve the batch"),
    ],
)
def test_causes_and_their_look_alikes(build, tmp_path, rows, facts, cause, words):
    failure = failure_with(build, tmp_path, rows, **facts)
    assert (failure["cause"], words in failure["advice"]) == (cause, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:900], "damaged or cut short"),
        (lambda text: text.replace('"kernmark_memory":1', '"kernmark_memory":2'), "newer kernmark"),
        (lambda text: text.replace('"bytes":', '"bytes":-', 1), "damaged, at bytes"),
        (lambda text: "{}", "no memory profile"),
    ],
)
def test_a_damaged_profile_is_refused_but_spares_the_trace(build, export, tmp_path, change, words):
    export.launch("kernel")
    trace = export.close()
    (tmp_path / "trace-1-1.kmmem").write_text(change(STORED.read_text()))
    refused, explained = build.kernmark("memory", trace, check=False), build.kernmark("explain", trace)
    assert refused.returncode == 1
    assert all("trace-1-1.kmmem: " in each.stderr and words in each.stderr for each in (refused, explained))


def test_the_output_replaces_no_file_of_the_run(build, tmp_path):
    profile = shutil.copy(STORED, tmp_path / "trace-1-1.kmmem")
    assert build.kernmark("memory", tmp_path, "-o", profile, check=False).returncode == 1
    assert profile.read_bytes() == STORED.read_bytes()


def test_the_gate_cannot_tell_without_profiles(build, export):
    export.launch("kernel")
    trace = export.close()
    result = build.kernmark("diff", trace, trace, "--gate-memory=1", check=False)
    assert (result.returncode, "no memory profile" in result.stderr) == (4, True)
