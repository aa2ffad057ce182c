"""The shell commands in the tutorial and on each compiler's page, word for word and in order."""

import re
import shlex
import shutil
import site

import pytest

from support.build import FIXTURES, ROOT, run
from support.explanation import explained
from support.files import shell_script
from support.gpu import PROGRAMS, aoti_program, is_copy, nvcc


class Reader:
    """Someone with a home and a project folder of their own, and kernmark and nsys on PATH."""

    def __init__(self, build, nsys, folder):
        self.build, self.folder = build, folder
        self.env = {
            "PATH": f"{folder}/bin:{build.folder}:{nsys.on_path['PATH']}",
            "HOME": folder,
            "PYTHONUSERBASE": site.getuserbase(),
        }

    def has_command(self, name, *words):
        file = self.folder / name
        file.parent.mkdir(exist_ok=True)
        shell_script(file, f'exec {shlex.join(map(str, words))} "$@"')

    def has_script(self, name, program, python):
        shutil.copy(PROGRAMS / program, self.folder / name)
        self.has_command("bin/python", python)

    def follows(self, page, blocks=None, **variables):
        for block in re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/guides" / page).read_text())[:blocks]:
            run(["bash", "-euo", "pipefail", "-c", block], self.env | variables, cwd=self.folder)

    def sees(self, column, *arguments):
        """That column's values over the kernels in a report."""
        rows = self.build.report(*arguments, env=self.env, cwd=self.folder)
        return {row[column] for row in rows if not is_copy(row)} - {""}


@pytest.fixture
def reader(build, nsys, tmp_path):
    return Reader(build, nsys, tmp_path)


@pytest.mark.quiet_gpu
def test_the_tutorial(reader, python_with):
    shutil.copytree(ROOT / "examples", reader.folder / "examples")
    reader.has_command("bin/python", python_with("torch"))
    reader.follows("tutorial.md")
    before, after = (explained(reader.build, reader.folder / name) for name in ("before", "after"))
    assert before["findings"][0]["kind"] == "slow_matmul"
    assert "slow_matmul" not in [each["kind"] for each in after["findings"]]
    assert "head" in before["findings"][0]["label"]
    assert after["step"]["wall_ns"] < 0.9 * before["step"]["wall_ns"]


def test_pytorch(reader, python_with):
    python = python_with("torch")
    reader.has_script("train.py", "train_blocks.py", python)
    reader.has_command("server", aoti_program(python, reader.folder), "model.pt2")
    reader.follows("pytorch.md", TORCHINDUCTOR_CACHE_DIR=reader.folder / "first-cache")
    assert reader.sees("phase", "kernmark-out") == {"forward", "backward", "optimizer"}
    assert len(reader.sees("buffer", "kernmark-out-2")) == 5
    assert reader.sees("phase", "report1.nsys-rep") == {"forward", "backward"}


def test_triton(reader, nsys, python_with):
    python = python_with("triton")
    reader.has_script("app.py", "awkward_sites.py", python)
    # The script uses torch.compile, which would move the cache.
    cache = {"TRITON_CACHE_DIR": reader.folder / ".triton/cache"}
    reader.follows("triton.md", **cache)
    assert "scale f32 BLOCK=128 warps=4 stages=3" in reader.sees("buffer", "kernmark-out")

    # The map from the cache tells the two specialisations apart with the shim alone.
    shim = {"LD_PRELOAD": reader.build.shim, "KERNMARK_MAP": reader.folder / "kernels.kernmark.json"}
    package = {"PYTHONPATH": reader.build.folder / "python"}
    trace = nsys.profile(
        reader.folder / "by-cache",
        [python, reader.folder / "app.py"],
        cache | shim | package,
        ["--cuda-graph-trace=node"],
    )
    labels = {label for label in reader.sees("buffer", trace.path) if label.startswith("scale")}
    assert [label.split("#")[0] for label in labels] == ["scale f32 warps=4 stages=3 "] * 2


def test_xla(reader, python_with):
    reader.has_script("train.py", "jax_step.py", python_with("jax"))
    reader.follows("xla.md", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    assert reader.sees("phase", "kernmark-out") >= {"forward", "backward"}
    rows = reader.build.report("kernmark-out", env=reader.env, cwd=reader.folder)
    assert [row["kernel"] for row in rows if not row["program"] and not row["buffer"] and not is_copy(row)] == []
    assert "jit_train_step" in reader.build.kernmark("check", reader.folder / "model.kernmark.json").stdout


def test_the_start_of_the_iree_page(reader):
    if not shutil.which("iree-benchmark-module"):
        pytest.skip("needs iree-base-runtime")
    shutil.copy(FIXTURES / "iree/model.vmfb", reader.folder)
    reader.follows("iree.md", blocks=1)
    assert reader.sees("program", "kernmark-out") == {"initializers", "main"}


def test_iree(reader):
    if not (shutil.which("iree-compile") and shutil.which("iree-benchmark-module")):
        pytest.skip("needs iree-base-compiler and iree-base-runtime")
    for name in ("model.mlir", "model.vmfb"):
        shutil.copy(FIXTURES / "iree" / name, reader.folder)
    reader.follows("iree.md")
    assert reader.sees("scope", "kernmark-out-2") >= {"main/encoder/layer", "main/decoder/layer", "main/pool"}
    assert "encoder" in (reader.folder / "flame.html").read_text()


def test_dace(reader, python_with):
    reader.has_script("app.py", "heat.py", python_with("dace"))
    reader.follows("dace.md", DACE_compiler_cuda_backend="cuda")
    assert reader.sees("program", "kernmark-out") == {"heat"}


def test_cuda(reader):
    nvcc("launches.cu", reader.folder)
    reader.follows("cuda.md")
    assert reader.sees("buffer", "kernmark-out") == {"add", "saxpy"}
