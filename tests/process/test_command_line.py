import re
import shutil
import sys

import pytest

from support.build import FIXTURES, run

COMMANDS = ["run", "record", "map", "check", "explain", "memory", "report", "diff", "export", "dump", "doctor"]


def test_the_help_lists_every_command(build):
    text = build.kernmark("--help").stdout
    assert re.findall(r"(?m)^  ([a-z]+)  ", text) == COMMANDS
    assert "  kernmark run -- " in text


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example(build, command):
    assert re.search(rf"Examples?:\n *kernmark {command}\b", build.kernmark(command, "--help").stdout)


def test_an_unknown_compiler_is_answered_with_all_choices(build):
    result = build.kernmark("map", "torch", ".", check=False)
    assert result.returncode == 2
    assert result.stderr.endswith("choose inductor, triton, xla, iree, dace or trace\n")


@pytest.mark.parametrize("compiler", ["IREE", "Trace"])
def test_a_compilers_name_may_have_capitals(build, compiler):
    source = FIXTURES / ("iree" if compiler == "IREE" else "recordings/format-1-graphs.kmrec")
    assert build.kernmark("map", compiler, source).stdout == build.kernmark("map", compiler.lower(), source).stdout


def test_a_python_that_cannot_start_is_named(build):
    result = build.kernmark("map", "iree", ".", check=False, env={"KERNMARK_PYTHON": "/no/python"})
    assert result.returncode == 1
    assert "cannot start /no/python" in result.stderr


def test_a_program_that_lists_its_sites_under_the_wrong_key_is_refused(build, tmp_path):
    (tmp_path / "map.json").write_text('{"kernmark": 1, "programs": [{"name": "p", "sites": [{"kernel": "a"}]}]}')
    result = build.kernmark("check", tmp_path / "map.json", check=False)
    assert (result.returncode, 'is "launches"' in result.stderr) == (1, True)


@pytest.mark.plain_build
def test_the_python_part_starts_from_a_path_with_a_colon(build, tmp_path):
    home = tmp_path / "a:b"
    shutil.copytree(build.folder / "python", home / "python")
    for file in (build.command, build.shim):
        shutil.copy(file, home)
    script = "import sys; print('kernmark' in sys.modules)"
    assert (
        run([home / "kernmark", "run", "--profiler=none", sys.executable, "-c", script], cwd=tmp_path).stdout
        == "True\n"
    )
