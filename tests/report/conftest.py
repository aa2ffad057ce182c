import functools
import lzma
import tarfile

import pytest

from support.build import FIXTURES, program, site, write_map
from support.export import FILL, Export

HOSTILE = '=cmd|"x",\n</script><img src=x onerror=alert(1)>\x1b[2J\u202e'


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "trace.sqlite")


@pytest.fixture(scope="session")
def extracted(tmp_path_factory):
    """Gives the folder of an archive among the fixtures."""

    @functools.cache
    def extract(name):
        folder = tmp_path_factory.mktemp(name)
        with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder

    return extract


@pytest.fixture
def unpacked(tmp_path):
    def unpack(fixture):
        packed = FIXTURES / fixture
        (tmp_path / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
        return tmp_path / packed.stem

    return unpack


@pytest.fixture
def model(tmp_path):
    sites = [site("start", "in")]
    for layer in (0, 1):
        sites += [
            site("*", f"buf{layer}", f"layers.{layer} mlp", ops=["mm"], flops=4e6, source="model.py:7"),
            site("act", f"out{layer}", f"layers.{layer}", ops=["gelu"], bytes=5e4),
        ]
    return write_map(tmp_path / "model.json", program("net", "forward", *sites))


@pytest.fixture
def plain_trace(tmp_path):
    """A run of the model with no shim. Its first step is ten times slower."""

    def make(name="plain", steps=3, gemm=1000, pid=1):
        export = Export(tmp_path / f"{name}.sqlite", pid)
        export.launch(FILL, 50)
        for step in range(steps):
            slow = 10 if step == 0 else 1
            export.launch("start", 200 * slow)
            for _ in range(2):
                export.launch("gemm", gemm * slow, gap=30)
                export.launch("reduce", 1000 * slow)
                export.launch("act", 500 * slow, gap=5)
            export.launch("sgd", 300)
        return export.close()

    return make


@pytest.fixture
def hostile_trace(export):
    for category in (1, 2, 3, 4):
        export.push(HOSTILE, category)
    export.launch(HOSTILE)
    return export.close(), HOSTILE
