import re
import shutil

import pytest

from support.build import ROOT, run

PROGRAMS = ROOT / "tests/gpu/programs"


def nvcc(source, folder, *flags):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    run(["nvcc", "-std=c++17", "-arch=native", f"-I{ROOT}/include", PROGRAMS / source, "-o", folder / "app", *flags])
    return folder / "app"


def results(process):
    """The lines that a test program prints about its results, without nsys's own, whose progress bar may begin one."""
    found = re.findall(r"result .*", process.stdout)
    assert found, process.stdout
    return found


def shim_counts(process):
    """Kernel and graph launches, as KERNMARK_LOG=info printed them."""
    (found,) = re.findall(r"kernmark: (\d+) launches:.*; (\d+) graph launches", process.stdout + process.stderr)
    return int(found[0]), int(found[1])


def nsys_counts(trace):
    """The same, from a trace with whole-graph records."""
    tables = {name for (name,) in trace.rows("SELECT name FROM sqlite_master")}
    return tuple(
        trace.rows(f"SELECT count(*) FROM {table}")[0][0] if table in tables else 0
        for table in ("CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_GRAPH_TRACE")
    )
