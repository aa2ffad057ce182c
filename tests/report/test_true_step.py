"""The step without what profiling has added, on constructed traces whose launch calls take time."""

import json

import pytest

from support.explanation import US, explained, steps_of
from support.export import Export


def launch(export, after_us, gpu_us, call_us=4):
    export.now += after_us * US
    export.enter()
    export.now += call_us * US
    export.leave()
    export.operation("kernel", gpu_us * US)


def host_bound(export, _, call_us=4):
    for _ in range(50):
        launch(export, 20, 2, call_us)
    export.synchronise()


def added(found):
    return found["step"]["wall_ns"] - found["step"]["unprofiled_ns"]


def test_a_step_that_waits_for_the_host_is_shorter_by_the_cost_of_its_calls(build, export):
    trace = steps_of(export, host_bound)
    found = explained(build, trace)
    assert 2 * US < found["profiling"]["ns_per_call"] < 12 * US
    assert added(found) == pytest.approx(50 * found["profiling"]["ns_per_call"], rel=0.01)
    assert added(found) == found["idle_ns_by_cause"]["profiler"] == found["profiler_idle_ns_estimate"]
    assert found["findings"][0]["ns_per_step"] == pytest.approx(found["step"]["unprofiled_ns"] - 100 * US, rel=0.01)
    first, second = build.kernmark("explain", trace).stdout.splitlines()[:2]
    number, unit = first.removeprefix("A step takes ").split(",")[0].split()
    assert float(number) * {"us": 1e3, "ms": 1e6}[unit] == pytest.approx(found["step"]["unprofiled_ns"], rel=0.01)
    assert second == "That is without the profiler, as an estimate. Profiled, it took 1.20 ms."


def test_the_cost_follows_the_hosts_speed(build, tmp_path):
    def cost(call_us):
        trace = steps_of(Export(tmp_path / f"{call_us}.sqlite"), lambda *step: host_bound(*step, call_us))
        return explained(build, trace)["profiling"]["ns_per_call"]

    assert cost(8) == pytest.approx(2 * cost(4), rel=0.02)


def test_a_step_that_the_gpu_bounds_loses_only_its_first_launch(build, export):
    def work(export, _):
        for _ in range(50):
            launch(export, 20, 100)
        export.synchronise()

    found = explained(build, steps_of(export, work))
    assert added(found) == pytest.approx(found["profiling"]["ns_per_call"], rel=0.01)


def test_a_faster_host_closes_no_more_than_the_gaps(build, export):
    def work(export, _):
        for _ in range(50):
            launch(export, 1, 9, call_us=10)
        export.synchronise()

    assert 450 * US < explained(build, steps_of(export, work))["step"]["unprofiled_ns"] < 520 * US


@pytest.mark.parametrize("waits", [False, True])
def test_the_hosts_lead_hides_a_later_gap_unless_it_has_waited(build, export, waits):
    def work(export, _):
        for _ in range(50):
            launch(export, 10, 20)
        if waits:
            export.synchronise()
        launch(export, 2000, 20)
        export.synchronise()

    found = explained(build, steps_of(export, work))
    assert round(added(found) / found["profiling"]["ns_per_call"]) == (2 if waits else 51)


def test_a_graph_loses_its_long_launch_call_and_the_gaps_of_tracing_its_nodes(build, export):
    def work(export, _):
        export.enter("cudaGraphLaunch")
        export.now += 400 * US
        export.leave()
        for node in range(500):
            export.operation("kernel", 2 * US, node=(1, node), gap=150)
        export.synchronise()

    step = explained(build, steps_of(export, work))["step"]
    assert (step["wall_ns"], step["unprofiled_ns"]) == pytest.approx((1475 * US, 1020 * US), rel=0.01)


def test_diff_compares_the_steps_without_it(build, tmp_path):
    traces = [steps_of(Export(tmp_path / f"{name}.sqlite"), host_bound) for name in "ab"]
    step = json.loads(build.kernmark("diff", *traces, "--format=json").stdout)[0]
    assert step["a_ns_per_run"] == pytest.approx(explained(build, traces[0])["step"]["unprofiled_ns"], abs=1)
