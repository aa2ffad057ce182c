"""Module paths where compiled code is shared, cut up or wrapped, whatever the cache holds."""

import re
from collections import Counter

import pytest

from support.compilers import PROGRAMS


def block(phase, path):
    """The matrix products of a Block. Backward has one for the weight and one for the input."""
    return [f"{phase}/{path}{name}" for name in ("up", "down")] * (2 if phase == "backward" else 1)


def stack(*paths):
    return [f"Stack/{each}" for phase in ("forward", "backward") for path in paths for each in block(phase, f"{path}/")]


#: The labels of each case's matrix products, in any order. They follow from modules.py.
EXPECTED = {
    "plain": stack("layers.0", "layers.1"),
    "ddp": stack(*(f"layers.{layer}" for layer in range(12))),
    "nested_region": stack("layers.0", "layers.1", "layers.2"),
    "reused_pieces": [f"Stack/{each}" for layer in range(4) for each in block("inference", f"layers.{layer}/")],
    "after_reset": ["Encoder/inference/embed", "Decoder/inference/head"],
    "used_twice": [
        f"Twice/{phase}/{name}" for phase in ("forward", "backward", "backward") for name in ("up", "up", "down")
    ],
    "unusual_self": [f"Terse/{each}" for each in block("inference", "")],
    "decorated": [f"Decorated/{each}" for each in block("inference", "")],
    "decorated_function": ["square/inference"],
    "wrapped_for_checkpoints": [f"Stack/{each}" for each in block("inference", "layers.0/")],
    "graph_break": [f"Broken/{each}" for each in block("inference", "")],
}


def generated_in(cache):
    """The wrappers and kernels, and the keys of the cached graphs."""
    code = {(path.relative_to(cache), path.read_bytes()) for path in cache.rglob("*.py")}
    return code | {path.name for pattern in ("fxgraph/*/*", "aotautograd/*") for path in cache.glob(pattern)}


@pytest.fixture(scope="module")
def runs(pytorch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")

    def start(name, **options):
        outcome = pytorch.run(folder, name, PROGRAMS / "modules.py", *EXPECTED, **options)
        outcome.generated = generated_in(folder / "cache")
        return outcome

    cold = start("cold")
    # Generated code holds the cache's path, so the second cache takes the place of the first.
    (folder / "cache").rename(folder / "first-cache")
    return {
        "cold": cold,
        "plain": start("plain", with_kernmark=False),
        "filled": start("filled"),
        "warm": start("warm"),
    }


def products(outcome, case):
    launches = outcome.by_case()[case]
    return [re.sub(r" #[\d.]+", "", label.rpartition("/")[0]) for label, kernel in launches if kernel == "gemm"]


@pytest.mark.parametrize("case", EXPECTED)
def test_each_product_has_its_module(pytorch, runs, case):
    expected = EXPECTED[case]
    # In these releases, the backward graph of a nested region does not say where each of its ops came from.
    if case == "nested_region" and pytorch.versions["torch"] < (2, 11):
        known = r"backward/\1" if pytorch.versions["torch"] == (2, 10) else "backward"
        expected = [re.sub("backward/([^/]*).*", known, label) for label in expected]
    assert Counter(products(runs["cold"], case)) == Counter(expected)


def test_shared_code_has_its_layers_in_order(runs):
    for case, count in (("nested_region", 3), ("reused_pieces", 4)):
        upwards = [label.split("/")[2] for label in products(runs["cold"], case) if "backward" not in label]
        assert upwards == [f"layers.{layer}" for layer in range(count) for _ in ("up", "down")]


def test_the_layers_under_ddp_come_in_order(runs):
    numbers = [int(re.search(r"layers\.(\d+)", label)[1]) for label in products(runs["cold"], "ddp")]
    assert numbers == sorted([*range(12)] * 2) + sorted([*range(12)] * 4, reverse=True)


def test_a_cache_filled_without_kernmark_gives_the_same_labels_after_one_compilation(runs):
    assert runs["cold"].by_case() == runs["filled"].by_case() == runs["warm"].by_case()
    assert ["once more" in line for line in runs["filled"].messages] == [True]
    assert runs["cold"].messages == runs["warm"].messages == []
    assert runs["warm"].result.stdout == "misses 0\n"


def test_generated_code_and_cache_keys_stay_as_they_are(runs):
    assert runs["cold"].generated == runs["plain"].generated
    assert len(runs["plain"].generated) > 30


def test_replays_of_cuda_graphs_have_the_modules(build, pytorch, tmp_path):
    pytorch.run(tmp_path, "out", PROGRAMS / "modules.py", "cuda_graphs", profiler="cupti")
    rows = [row for row in build.report(tmp_path / "out") if row["kernel"] == "gemm"]
    # All three steps count: the warm-up, the capture and a replay.
    found = Counter()
    for row in rows:
        found[f"{row['program']}/{row['phase']}/{row['scope'].removeprefix('cuda_graphs/')}"] += row["launches"]
    assert found == Counter(EXPECTED["plain"] * 3)
