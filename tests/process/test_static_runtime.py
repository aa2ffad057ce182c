"""Runtimes that are linked in: with symbols they are redirected, and stripped they fall back to the driver's hook."""

import shutil

import pytest

from support.build import program, run, site, write_map

pytestmark = pytest.mark.variants(None, "address", "thread")

ENCLOSED, INSIDE = "[a ( a ) ]", "( [a a ] )"


@pytest.fixture(autouse=True)
def _patcher(build):
    if not (build.folder / "libkernmark_patcher.so").exists():
        pytest.skip("the patcher is built for x86-64, with Capstone")


@pytest.mark.parametrize("suffix", ["", "_ptsz"])
@pytest.mark.parametrize(
    "entry", ["cudaLaunchKernel", "cudaLaunchKernelExC", "cudaLaunchCooperativeKernel", "__cudaLaunchKernel"]
)
def test_the_range_encloses_the_call_from_the_first_launch_on(puppet, entry, suffix):
    outcome = puppet.run_unharmed(f"plugin=libplugin_static.so entry={entry}{suffix} a a fail last_error")
    assert outcome.timeline() == f"{ENCLOSED} {ENCLOSED} [fail ( fail! ) ]"


def test_the_off_switch(puppet):
    assert puppet.run_unharmed("plugin=libplugin_static.so entry=cudaLaunchKernel a", patch="OFF").timeline() == INSIDE


@pytest.mark.parametrize(("tool", "loaded"), [(True, "0"), (False, "256")])
def test_nothing_is_touched_without_a_profiler(puppet, tool, loaded):
    script = "plugin=libplugin_static.so entry=cudaLaunchKernel a 'shell=grep -q patcher /proc/$PPID/maps' 'shell=grep -q rwx /proc/$PPID/maps'"
    assert puppet.run(script, tool=tool).result.stdout == f"shell {loaded}\nshell 256\n"


def test_a_stripped_runtime_falls_back_to_the_driver_hook(puppet, tmp_path):
    run(["strip", "-o", tmp_path / "stripped.so", puppet.programs / "libplugin_static.so"])
    outcome = puppet.run("plugin=./stripped.so entry=cudaLaunchKernel a", log="debug")
    assert outcome.timeline() == INSIDE
    assert "its symbol table has no launch functions" in outcome.messages[0]


def test_a_file_that_was_replaced_after_loading_is_not_trusted(puppet, tmp_path):
    shutil.copy(puppet.programs / "libplugin_static.so", tmp_path / "plugin.so")
    shutil.copy(puppet.standin / "libcudart13.so", tmp_path / "other.so")
    outcome = puppet.run("plugin=./plugin.so 'shell=mv other.so plugin.so' entry=cudaLaunchKernel a", log="debug")
    assert outcome.timeline() == INSIDE
    assert "the file is not what was loaded" in outcome.messages[0]


def test_a_range_encloses_a_public_library_call(puppet, tmp_path):
    path = write_map(tmp_path / "map.json", program("p", "f", site("a", "x"), site("*", "product"), site("b", "y")))
    outcome = puppet.run_unharmed("a blas blas b blas", map=path, granularity="buffer,")
    calls = "( gemm ) ( reduce )"
    assert outcome.timeline() == f"[x a ] [product {calls} {calls} ] [y b ] {calls}"
    assert outcome.result.stdout == "blas 105\n" * 3
