"""Every kernel of every replay has its label."""

import pytest

from support.build import run
from support.gpu import graphs_map, is_copy, nvcc, results


@pytest.mark.parametrize(
    "collection", [[], ["-c", "cudaProfilerApi", "--capture-range-end=stop"]], ids=["before capture", "after capture"]
)
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_replayed_kernels_have_their_labels(build, nsys, tmp_path, runtime, collection):
    app = nvcc("graphs.cu", tmp_path, f"-cudart={runtime}")
    env = {"LD_PRELOAD": build.shim, "KERNMARK_MAP": graphs_map(tmp_path / "map.json")}
    trace = nsys.profile(tmp_path / "graphs", [app], env, ["--cuda-graph-trace=node", *collection])
    assert results(trace.result) == results(run([app]))

    # Times to the nanosecond show that each label has the very kernels of its site.
    truth = trace.rows(
        "SELECT 'n' || gridX, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE graphNodeId AND gridX >= 50 GROUP BY gridX"
    )
    rows = build.report(tmp_path / "graphs.nsys-rep")
    assert len(truth) > 30
    assert sorted((r["buffer"], r["launches"], r["gpu_ns"]) for r in rows if not is_copy(r)) == sorted(truth)
    assert sum(row["launches"] for row in rows if is_copy(row) and row["scope"] == "all") == 18


def test_whole_graph_launches_are_named_for_what_they_hold(build, nsys, tmp_path):
    app = nvcc("graphs.cu", tmp_path, "-cudart=shared")
    trace = nsys.profile(
        tmp_path / "graphs", [app], {"LD_PRELOAD": build.shim, "KERNMARK_MAP": graphs_map(tmp_path / "map.json")}
    )
    launches = [(found.text, found.payload) for found in trace.ranges() if found.category == 1]
    assert launches[-15:-6] == [("p7" if replay <= 3 else "p8", replay) for replay in range(1, 10)]
    calls = trace.rows(
        "SELECT a.start, a.end FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE JOIN CUPTI_ACTIVITY_KIND_RUNTIME a USING (correlationId)"
    )
    programs = [found for found in trace.ranges() if found.category == 1]
    assert len(calls) == 39
    assert all(any(found.start <= start and end <= found.end for found in programs) for start, end in calls)
