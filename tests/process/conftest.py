import itertools

import pytest

from support.build import program, run, site, write_map
from support.export import export_journal
from support.launches import exported
from support.puppet import Puppet
from support.recording import Recorded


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


@pytest.fixture
def record(puppet, tmp_path):
    numbers = itertools.count()

    def under_run(script, *options, status=0, limit=None, **variables):
        folder = tmp_path / f"out{next(numbers)}"
        command = [puppet.build.command, "run", "--profiler=cupti", "-o", folder, *options, "--"]
        command += puppet.command(script) if isinstance(script, str) else script
        result = run(command, puppet.environment(preload=[], **variables), check=False, preexec_fn=limit, timeout=100)
        assert result.returncode == status, result.stderr
        return Recorded(puppet.build, folder, result)

    return under_run


@pytest.fixture(params=["nsys", "recorder"])
def launches(request, puppet, record, tmp_path):
    """Runs the puppet under each profiler in turn, and gives the table of launches."""
    numbers = itertools.count()

    def run_and_export(script, map=None, report_map=None, **variables):
        options = ["--map", report_map or map] if report_map or map else []
        if request.param == "recorder":
            (trace,) = record(f"init {script}", map=map, **variables).files
            # Outside its run folder, a recording has only the maps that it is given.
            trace = trace.rename(tmp_path / trace.name)
        else:
            trace = export_journal(puppet.run(script, map=map, **variables), tmp_path / f"trace{next(numbers)}.sqlite")
        return exported(puppet.build, trace, *options)

    return run_and_export
