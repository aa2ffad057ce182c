"""IREE with one command. The modules and the runtime's package are real, and the puppet launches their kernels."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.build import FIXTURES, program, site, write_map
from support.files import shell_script
from support.launches import column, exported

pytestmark = pytest.mark.plain_build

MODEL = FIXTURES / "iree/model.vmfb"
WEIGHTS = "_initializer_0_dispatch_0_elementwise_broadcast_4096_f32"
PRODUCT, POOL = "main_dispatch_0_matmul_64x64x64_f32", "main_dispatch_2_reduction_64x64_f32"
ITERATION = f"{PRODUCT} {PRODUCT} {POOL}"
STREAMS = f"init {WEIGHTS} repeat=3 {{ {ITERATION} }}"
GRAPHS = f"init {WEIGHTS} capture=g {{ {ITERATION} }} instantiate=e {{ g }} repeat=3 {{ replay=e }}"


@pytest.fixture(autouse=True)
def _runtime():
    pytest.importorskip("iree.runtime")


def tool(puppet, script, *arguments):
    return ["sh", "-c", " ".join(map(str, puppet.command(script))), "iree-benchmark-module", *arguments]


def assert_has_three_steps(build, recorded):
    found = exported(build, recorded.folder)
    assert column(found, "program") == ["initializers", *["main"] * 9]
    assert column(found, "step")[1:] == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert [each["launches"] for each in build.report(recorded.folder, "--invocations")] == [1, 3, 3, 3]


@pytest.mark.parametrize("script", [STREAMS, GRAPHS], ids=["streams", "graphs"])
def test_a_module_on_the_command_line(build, puppet, record, script):
    assert_has_three_steps(build, record(tool(puppet, script, f"--module={MODEL}"), python=sys.executable))


@pytest.mark.parametrize("load", ["mmap(instance, path)", "copy_buffer(instance, open(path, 'rb').read())"])
def test_the_python_runtime(build, puppet, record, load):
    words = list(map(str, puppet.command(STREAMS)))
    script = f"""
import os, iree.runtime
instance, path = iree.runtime.VmInstance(), "{MODEL}"
assert iree.runtime.VmModule.{load}.function_names[0] == "main"
os.execv({words[0]!r}, {words})
"""
    assert_has_three_steps(build, record([sys.executable, "-c", script]))


def test_a_given_map_wins(build, puppet, record, tmp_path):
    given = write_map(tmp_path / "map.json", program("mine", "f", site(PRODUCT), site(PRODUCT), site(POOL)))
    recorded = record(tool(puppet, STREAMS, f"--module={MODEL}"), "--map", given, python=sys.executable)
    assert column(exported(build, recorded.folder), "program")[1:] == ["mine"] * 9


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"text", "no IREE module"), (MODEL.read_bytes()[:3000], "no CUDA")],
    ids=["text", "cut off"],
)
def test_a_bad_module_is_named_and_the_program_runs(puppet, record, tmp_path, content, message):
    (module := tmp_path / "bad.vmfb").write_bytes(content)
    recorded = record(tool(puppet, "init a", f"--module={module}"), python=sys.executable)
    assert message in recorded.result.stderr
    assert sum(recorded.counts().values()) == 1


def test_a_disassembly_of_another_form_leaves_the_kernels_their_labels(build, puppet, record, tmp_path):
    real = shutil.which("iree-dump-module", path=Path(sys.executable).parent)
    shell_script(tmp_path / "iree-dump-module", f'{real} "$@" | sed s/lookup.function/novel/')
    command = tool(puppet, STREAMS, f"--module={MODEL}")
    recorded = record(command, python=sys.executable, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert "cannot tell what its call of hal.command_buffer.dispatch runs" in recorded.result.stderr
    assert column(exported(build, recorded.folder), "buffer")[-1] == "main_dispatch_2 = reduction_64x64_f32"
