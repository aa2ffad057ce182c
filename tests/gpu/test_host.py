"""What the host was doing while a real GPU waited, under both profilers."""

import pytest

from support.compilers import PROGRAMS
from support.explanation import explained
from support.files import comment_at

SCRIPT = PROGRAMS / "host_stalls.py"
#: Where `explain` lists each case, and as what.
CASES = {
    "sleep": ("findings", "kind", "blocked"),
    "collect": ("findings", "kind", "garbage_collection"),
    "empty_cache": ("findings", "kind", "allocator"),
    "plan": ("findings", "kind", "recompile"),
    "save": ("stalls", "cause", "host_code"),
    "compile": ("stalls", "cause", "recompile"),
}


@pytest.mark.parametrize("profiler", ["cupti", "nsys"])
@pytest.mark.parametrize("case", CASES)
def test_each_is_named_with_its_line(build, nsys, python_with, tmp_path, case, profiler):
    command = [python_with("torch"), SCRIPT, case]
    build.kernmark("run", "--profiler", profiler, "-o", tmp_path / "out", "--", *command, env=nsys.on_path)
    section, key, expected = CASES[case]
    named = next(each for each in explained(build, tmp_path / "out")[section] if each[key] == expected)
    # After `empty_cache`, allocating again takes as long as freeing did.
    place = next(each for each in named["places"] if "Free" in each["label"]) if case == "empty_cache" else named
    assert comment_at(SCRIPT, place["source"]) == case
    assert case != "plan" or "cuDNN" in named["evidence"]
