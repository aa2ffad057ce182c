"""Step times, findings and the gate. These need a GPU that runs nothing else, so scripts/test-gpu runs them apart."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from support.explanation import explained
from support.files import comment_at
from support.gpu import PROGRAMS, nvcc, results
from support.workloads import WORKLOADS

FAULTS = {
    **dict.fromkeys(["item", "synchronize"], "sync"),
    **dict.fromkeys(["float32", "unaligned"], "slow_matmul"),
    **{kind: kind for kind in ("op_loop", "input", "pageable_copy")},
}
UNDER_NSYS_TOO = ["healthy", "item", "synchronize", "input", "pageable_copy", "unaligned"]
PAIRS = 10
#: In the earlier ones, the program that had the GPU before is still ending.
TIMED_STEPS = "--steps=11:61"
pytestmark = pytest.mark.quiet_gpu


@pytest.fixture(scope="module")
def runs(build, nsys, python_with, tmp_path_factory):
    """Gives a run's folder, and the step time that the program measured itself."""
    folder = tmp_path_factory.mktemp("quiet")
    script = [python_with("torch"), PROGRAMS / "faults.py"]
    narrow = [python_with("torch"), PROGRAMS / "narrow_layers.py"]
    commands = {
        **{(case, "cupti"): [*script, case] for case in (*FAULTS, "recompile", "healthy", "compiled")},
        ("regression", "cupti"): [*narrow, "slowed"],
        **{(case, "nsys"): [*script, case] for case in UNDER_NSYS_TOO},
        **{(f"equal{number}", "cupti"): narrow for number in range(2 * PAIRS)},
        ("jax", "cupti"): [python_with("jax"), PROGRAMS / "timed_jax.py"],
    }
    env = {"QUIET_LOCK": folder / "lock", "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **nsys.on_path}
    env["PYTHONPATH"] = WORKLOADS
    env |= {"TORCHINDUCTOR_CACHE_DIR": folder / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 1, "OMP_NUM_THREADS": 1}

    def start(key):
        return build.kernmark("run", "--profiler", key[1], "-o", folder / "-".join(key), "--", *commands[key], env=env)

    # A program that began while others wait for their turn would hold them all up, so they go in groups.
    started = {}
    with ThreadPoolExecutor(len(commands)) as pool:
        program = pool.submit(nvcc, "timed.cu", folder, "-lcublas")
        for is_equal in (False, True):
            started |= {key: pool.submit(start, key) for key in commands if key[0].startswith("equal") == is_equal}
            wait(started.values())
        commands["cuda", "cupti"] = [program.result()]
        started["cuda", "cupti"] = pool.submit(start, ("cuda", "cupti"))
    plain = nsys.profile(folder / "plain", [program.result()])

    def find(case, profiler="cupti"):
        if profiler == "no shim":
            return plain.path, int(results(plain.result)[0].split()[1])
        return folder / f"{case}-{profiler}", int(results(started[case, profiler].result())[0].split()[1])

    return find


@pytest.mark.parametrize(
    "run",
    [*((case, "cupti") for case in ("healthy", "compiled", "jax", "cuda")), ("healthy", "nsys"), ("cuda", "no shim")],
    ids="-".join,
)
def test_the_step_is_as_long_as_the_program_measures(build, runs, record_property, run):
    trace, own_ns = runs(*run)
    found = explained(build, trace, *([TIMED_STEPS] if run[0] in ("healthy", "compiled") else []))
    record_property("ratio", f"{found['step']['wall_ns'] / own_ns:.4f}")
    assert found["step"]["wall_ns"] == pytest.approx(own_ns, rel=0.02)
    assert run[0] == "cuda" or found["findings"] == []


@pytest.mark.parametrize(
    "run", [*((case, "cupti") for case in FAULTS), *((case, "nsys") for case in UNDER_NSYS_TOO[1:])], ids="-".join
)
def test_a_planted_fault_is_the_first_finding_with_its_line(build, runs, run):
    first = explained(build, runs(*run)[0])["findings"][0]
    assert first["kind"] == FAULTS[run[0]]
    assert comment_at(PROGRAMS / "faults.py", first["source"]) == run[0]


def test_one_recompilation_is_a_stall_with_its_line(build, runs):
    found = explained(build, runs("recompile")[0])
    assert [stall["cause"] for stall in found["stalls"]] == ["recompile"]
    assert comment_at(PROGRAMS / "faults.py", found["stalls"][0]["source"]) == "recompile"
    assert found["findings"] == []


def test_products_in_jax_and_cuda_have_their_flops(build, runs):
    # Each of three layers has a product and two gradients, but the batch needs no gradient.
    assert explained(build, runs("jax")[0])["work"]["flops_per_step"] == 8 * 2 * 8192 * 4096**2
    assert explained(build, runs("cuda")[0])["work"]["flops_per_step"] == pytest.approx(2 * 2048**3, rel=0.01)


def test_the_gate_names_the_slower_layer(build, runs, record_property):
    result = build.kernmark("diff", runs("equal0")[0], runs("regression")[0], "--gate=3", check=False)
    lines = result.stdout.splitlines()
    record_property("diff", lines[0])
    assert result.returncode == 3
    slower = next(index for index, line in enumerate(lines) if line.endswith(" slower"))
    assert " > 2 > " in lines[slower + 1]


def test_the_gate_passes_equal_runs(build, runs, record_property):
    pairs = [[runs(f"equal{2 * pair + side}")[0] for side in (0, 1)] for pair in range(PAIRS)]
    diffs = [build.kernmark("diff", *pair, "--gate=3", TIMED_STEPS, check=False) for pair in pairs]
    record_property("changes", [each.stdout.split(": ")[1].split(",")[0] for each in diffs])
    assert [each.returncode for each in diffs] == [0] * PAIRS
