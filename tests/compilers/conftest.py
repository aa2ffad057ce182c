"""A test that asks for `pytorch` or `jax` runs once with each release that scripts/setup-compilers installed."""

import pytest

from support.build import ROOT
from support.compilers import NullGpu


def releases_of(package):
    return sorted((ROOT / ".deps/compilers").glob(f"{package}-*")) or [None]


def python_in(environment):
    if environment is None:
        pytest.skip("needs the compilers from scripts/setup --all")
    return environment / "bin/python"


@pytest.fixture(scope="session", params=releases_of("torch"), ids=lambda path: path and path.name)
def pytorch(request, build, tmp_path_factory):
    return NullGpu(build, python_in(request.param), tmp_path_factory.mktemp("null_gpu"))


@pytest.fixture(scope="session", params=releases_of("jax"), ids=lambda path: path and path.name)
def jax(request):
    return python_in(request.param)
