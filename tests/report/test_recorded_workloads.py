"""Recordings of tests/workloads from a GPU, against each program's own timer."""

import pytest

from support.explanation import explained
from support.workloads import ALL

RUNS = [(name, "cupti") for name in ALL] + [
    (name, "nsys") for name in ("gan-captured", "diffusion-one-image", "solver")
]


@pytest.fixture
def recorded(extracted):
    return extracted("workloads")


@pytest.mark.parametrize(("name", "profiler"), RUNS)
def test_the_step_is_the_programs_own(build, recorded, name, profiler):
    folder = recorded / f"{name}-{profiler}"
    ALL[name].check(explained(build, folder), int((folder / "timer").read_text()))


@pytest.mark.parametrize(("after", "status"), [("equal", 0), ("slower-critic", 3), ("slower-generator", 3)])
def test_the_gate_finds_a_slower_half_of_an_iteration(build, recorded, after, status):
    result = build.kernmark("diff", recorded / "gate-before", recorded / f"gate-{after}", "--gate=3", check=False)
    assert result.returncode == status
