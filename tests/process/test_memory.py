"""The driver's allocations. The truth is the source of solver.cpp, or of the script."""

import functools
import signal
import sys

import pytest

from support.build import ROOT
from support.explanation import explained
from support.files import comment_at
from support.memory import memory_in
from support.puppet import PYTHON_PRELUDE

pytestmark = pytest.mark.variants(None, "address", "thread")

SOURCE = ROOT / "tests/process/solver.cpp"
PRELUDE = f"""{PYTHON_PRELUDE}
import glob, os, time
driver.cuInit(0)

def allocate(size):
    return driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))  # allocate
"""


@pytest.fixture
def record(record):
    return functools.partial(record, KERNMARK_CALLERS="on")


@pytest.fixture
def solver(build):
    return build.folder / "tests/process/solver"


@pytest.fixture
def python(tmp_path):
    def command_for(text):
        (tmp_path / "script.py").write_text(PRELUDE + text)
        return [sys.executable, tmp_path / "script.py"]

    return command_for


def test_each_kind_of_allocation_counts_until_it_is_freed(build, record, solver):
    folder = record([solver, "allocates"]).folder
    found = memory_in(build, folder)
    assert [(row["label"], row["bytes"], row["count"]) for row in found["rows"]] == [
        ("main > allocates > map_pages", 6000, 2),
        ("main > allocates > make_grid", 5000, 1),
        ("main > allocates", 3000, 1),
        ("main > allocates", 1024, 1),
    ]
    assert SOURCE.read_text().split("\n")[int(found["rows"][1]["source"].split(":")[1]) - 1].endswith("in make_grid")
    assert explained(build, folder)["memory"]["headroom_bytes"] == (80 << 30) - 15_024


def test_threads(build, record, solver):
    assert 4_000_010 <= memory_in(build, record([solver, "allocates_in_threads"]).folder)["peak_bytes"] <= 4_000_040


def test_a_program_that_aborts_on_its_failure_has_the_screen(record, solver):
    screen = record([solver, "runs_out"], status=128 + signal.SIGABRT).result.stderr
    assert "GPU 0: 30.0 GiB were asked for at main > runs_out > make_grid  (solver.cpp:" in screen
    assert "The cause is live_tensors." in screen


def test_it_can_be_turned_off(build, record, solver):
    result = build.kernmark("memory", record([solver, "allocates"], KERNMARK_MEMORY="off").folder, check=False)
    assert (result.returncode, "there is no memory profile" in result.stderr) == (1, True)


def test_a_later_run_replaces_the_profile(build, record, solver):
    folder = record([solver, "allocates_in_threads"]).folder
    build.kernmark("run", "--force", "--profiler=none", "-o", folder, "--", "true")
    assert not list(folder.glob("*.kmmem"))


@pytest.mark.variants(None)
def test_a_job_that_is_killed_has_a_profile(build, record, python):
    script = """
allocate(1234)
while not glob.glob(os.environ["KERNMARK_MEMORY_FILES"] + "*.kmmem"):
    time.sleep(0.05)
os.kill(os.getpid(), 9)"""
    assert memory_in(build, record(python(script), status=128 + signal.SIGKILL).folder)["peak_bytes"] == 1234


@pytest.mark.variants(None)
def test_a_forked_child_has_only_its_own(build, record, python):
    found = memory_in(build, record(python("allocate(700)\nos.wait() if os.fork() else allocate(30)")).folder)
    assert sorted(each["peak_bytes"] for each in found["devices"]) == [30, 700]


@pytest.mark.variants(None)
def test_a_leak_that_fills_the_gpu(build, record, python, tmp_path):
    script = """
while not allocate(1 << 30):
    launch("work")
    kernmark.step()
raise MemoryError"""
    failure = memory_in(build, record(python(script), status=1).folder)["out_of_memory"]
    assert (failure["cause"], failure["step"], comment_at(tmp_path / "script.py", failure["source"])) == (
        "leak",
        81,
        "allocate",
    )
