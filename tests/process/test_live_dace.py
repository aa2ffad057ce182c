"""The live DaCe emitter. The real DaCe needs nvcc, so this imitates its calls around an SDFG that it made."""

import json
import sys

import pytest

from support.build import FIXTURES

pytestmark = pytest.mark.plain_build

PACKAGE = {
    "serialize.py": "from json import dumps",
    "codegen/compiled_sdfg.py": """
class CompiledSDFG:
    def __init__(self, sdfg, lib):
        self.filename = lib
""",
    "codegen/compiler.py": f"""
import shutil
from pathlib import Path
from dace import serialize
from dace.codegen import compiled_sdfg

def generate_program_folder(sdfg, code_objects, out_path):
    shutil.copytree("{FIXTURES}/dace/v2/src", f"{{out_path}}/src")

def configure_and_compile(program_folder):
    shutil.rmtree(f"{{program_folder}}/src")
    Path(program_folder, "libheat.so").write_text("code")
    return f"{{program_folder}}/libheat.so"
""",
}
LOAD = "from dace.codegen import compiler; compiler.compiled_sdfg.CompiledSDFG(None, 'heat/libheat.so')"
BUILD = f"""
import gzip, json, types
from dace.codegen import compiler
sdfg = types.SimpleNamespace(to_json=lambda: json.load(gzip.open("{FIXTURES}/dace/v2/program.sdfgz")))
compiler.generate_program_folder(sdfg, [], out_path="heat")
compiler.configure_and_compile("heat")
"""


@pytest.fixture
def mapped(build, tmp_path):
    """Gives the maps and the messages of a script's run."""
    for name, source in PACKAGE.items():
        (tmp_path / "dace" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "dace" / name).write_text(source)

    def start(script):
        command = ["--profiler=none", "--force", "-o", "out", "--", sys.executable, "-c", script]
        result = build.kernmark("run", *command, cwd=tmp_path)
        return [json.loads(path.read_text()) for path in tmp_path.glob("out/maps/*")], result.stderr

    return start


def test_a_later_process_gets_the_map_of_the_one_that_built_the_program(build, mapped):
    offline = json.loads(build.kernmark("map", "dace", FIXTURES / "dace/v2").stdout)
    assert mapped(BUILD) == ([], "")
    assert mapped(LOAD) == ([offline], "")


def test_a_library_that_was_rebuilt_without_kernmark_needs_its_sdfg(mapped, tmp_path):
    mapped(BUILD)
    (tmp_path / "heat/libheat.so").write_text("other code")
    maps, message = mapped(LOAD)
    assert (maps, "keeps no SDFG" in message) == ([], True)
    (tmp_path / "heat/program.sdfgz").symlink_to(FIXTURES / "dace/v2/program.sdfgz")
    (found,), message = mapped(LOAD)
    assert ([program["name"] for program in found["programs"]], message) == (["heat"], "")
