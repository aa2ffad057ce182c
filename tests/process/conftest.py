import pytest

from support.build import program, site, write_map
from support.puppet import Puppet


@pytest.fixture
def puppet(build, tmp_path):
    return Puppet(build, tmp_path)


@pytest.fixture
def model(tmp_path):
    """Two equal layers: a b a b."""
    sites = [site(kernel, f"{buffer}{layer}", f"l{layer}") for layer in (0, 1) for kernel, buffer in ("ax", "by")]
    return write_map(tmp_path / "model.json", program("p", "f", *sites))


@pytest.fixture
def model_labels():
    return ["p/f/l0/x0", "p/f/l0/y0", "p/f/l1/x1", "p/f/l1/y1"]


@pytest.fixture
def can_fork_among_threads(request):
    """The sanitizers' allocators and qemu's own locks can be left locked in the child."""
    return request.config.getoption("--variant") in (None, "old_glibc")
