"""Checks of `kernmark memory` that hold on the stand-in and on a GPU alike. The truth is PyTorch's own."""

import json
import re

from support.compilers import PROGRAMS
from support.files import comment_at

SCRIPT = PROGRAMS / "fills_memory.py"
TRAINING = ["eager", "compiled", "checkpointed", "reentrant", "captured", "fsdp", "accumulating"]
#: The cause of each, and the variables that follow its advice.
FAILURES = {
    "large_batch": ("live_tensors", {}),
    "kept_graphs": ("leak", {}),
    "fragmentation": ("fragmentation", {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}),
}


def memory_in(build, *paths):
    result = build.kernmark("memory", "--format=json", *paths)
    assert result.stderr == ""
    return json.loads(result.stdout)


def figures_of(result):
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(re.search(r"result (.*)", result.stdout)[1])


def check_training(found, truth, case):
    assert (found["peak_bytes"], found["reserved_bytes"]) == (truth["peak"], truth["reserved"])
    assert sum(found["kinds"].values()) == sum(row["bytes"] for row in found["rows"]) == truth["peak"]
    assert found["kinds"]["parameters"] == truth["parameters"]
    # Few gradients exist at the peak, and no optimizer state does if an autotuner makes the first step the fullest.
    for kind in ("gradients", "optimizer"):
        assert max(point[kind] for point in found["curve"]) == truth[kind]
    assert found["kinds"]["optimizer"] == (0 if found["peak"]["step"] == 1 else truth["optimizer"])
    assert max(sum(point[kind] for kind in found["kinds"]) for point in found["curve"]) == truth["peak"]
    assert sum(row["bytes"] for row in found["rows"] if row["source"] or " > " in row["label"]) > 0.99 * truth["peak"]
    assert (found["out_of_memory"], found["growth"]) == (None, [])
    weights = [row for row in found["rows"] if (row["kind"], row["label"]) == ("parameters", "Net > layers.3 > up")]
    assert sum(row["count"] for row in weights) == 2
    if case == "eager":
        (kept,) = [row for row in found["rows"] if row["label"] == "Net > forward > layers.2 > tanh"]
        assert (kept["kind"], kept["bytes"], comment_at(SCRIPT, kept["source"])) == ("activations", 8 << 20, "tanh")
    if case == "compiled":
        saved = [row["label"] for row in found["rows"] if row["kind"] == "activations" and row["bytes"] == 8 << 20]
        assert len(saved) >= 5
        assert all(re.fullmatch(r"Net > forward > layers\.\d > up > buf\d+ = (add)?mm", each) for each in saved)


def check_failure(found, result, case):
    failure = found["out_of_memory"]
    assert (result.returncode, failure["cause"]) == (1, FAILURES[case][0])
    assert comment_at(SCRIPT, failure["source"]) in (("bytes",) if case == "fragmentation" else ("up", "tanh"))
    assert failure["frees_bytes"] > found["total_bytes"] / 4
    screen = result.stderr[result.stderr.index("Out of memory on") :]
    assert failure["advice"] in screen
    assert screen.count("\n") <= 40
