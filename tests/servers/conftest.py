import pytest

from support.compilers import python_in, releases_of
from support.engines import Engine

#: SGLang belongs to the weekly run, so elsewhere its lack is no skip.
collect_ignore = [] if any(releases_of("sglang")) else ["test_sglang.py"]


@pytest.fixture(scope="session", params=releases_of("vllm"), ids=lambda path: path and path.name)
def vllm(request, build, tmp_path_factory):
    return Engine(build, python_in(request.param), tmp_path_factory.mktemp("vllm"))


@pytest.fixture(scope="session", params=releases_of("sglang"), ids=lambda path: path and path.name)
def sglang(request, build, tmp_path_factory):
    return Engine(build, python_in(request.param), tmp_path_factory.mktemp("sglang"))
