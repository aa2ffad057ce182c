"""`kernmark memory` on a real GPU, under both profilers."""

import pytest

from support.build import run
from support.gpu import nvcc
from support.memory import FAILURES, SCRIPT, TRAINING, check_failure, check_training, figures_of, memory_in


@pytest.fixture
def profile(build, nsys, tmp_path):
    def run_command(profiler, *command):
        flags = ["--profiler", profiler, "-o", tmp_path / "out"]
        result = build.kernmark("run", *flags, "--", *command, env=nsys.on_path, check=False)
        return memory_in(build, tmp_path / "out"), result

    return run_command


@pytest.mark.parametrize("profiler", ["cupti", "nsys"])
@pytest.mark.parametrize("case", TRAINING)
def test_the_peak_and_its_kinds_are_pytorchs_own(profile, python_with, profiler, case):
    found, result = profile(profiler, python_with("torch"), SCRIPT, case)
    check_training(found, figures_of(result), case)


@pytest.mark.quiet_gpu
@pytest.mark.parametrize("case", FAILURES)
def test_running_out_gets_its_cause_and_a_remedy_that_works(profile, python_with, case):
    """These fill the device, so nothing else may run beside them."""
    check_failure(*profile("cupti", python_with("torch"), SCRIPT, case), case)
    run([python_with("torch"), SCRIPT, case, "fixed"], FAILURES[case][1])


@pytest.mark.parametrize("profiler", ["cupti", "nsys"])
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_cuda_program_has_what_it_has_allocated(profile, tmp_path, profiler, runtime):
    found, _ = profile(profiler, nvcc("allocations.cu", tmp_path, "-g", f"-cudart={runtime}"))
    assert {row["label"]: row["bytes"] for row in found["rows"]} == {
        "main > make_grid": 3_000_000,
        "main > solve": 12_000_000,
    }
