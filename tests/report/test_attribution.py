"""Which label a kernel gets."""

import json
import sqlite3

import pytest

from support.build import program, site, write_map
from support.export import FILL, STARTED_RANGE, Export
from support.puppet import Puppet


def labels(rows):
    return {"/".join(filter(None, list(row.values())[:5])): row["launches"] for row in rows}


@pytest.mark.parametrize("granularity", ["phase", "scope", "buffer", "kernel"])
@pytest.mark.parametrize("static_runtime", [False, True])
def test_the_report_agrees_with_the_ranges_open_at_each_launch(build, tmp_path, granularity, static_runtime):
    sites = [
        site("secretive_a", "x", "m"),
        site("*", "mm", "m n"),
        site("secretive_b", "y", "m"),
        site("secretive_c", "z", "m"),
    ]
    path = write_map(tmp_path / "model.json", program("p", "f", *sites))
    puppet = Puppet(build, tmp_path)
    # The stand-in runtime will not name these kernels, so their ranges begin and end inside its calls.
    launches = " ".join(f"secretive_{name}" for name in ["a", "g", "g", "b", "other", "c", "other", "a", "b", "c"])
    outcome = puppet.run(f"plugin=libplugin13.so entry=cudaLaunchKernel {launches}", map=path, granularity=granularity)
    expected = ["/".join(part for part in label.split("/") if "secretive" not in part) for label in outcome.labels()]
    assert outcome.timeline().startswith("( [p [f")
    assert puppet.reported(outcome, static_runtime=static_runtime) == expected


def test_copies_own_ranges_and_unattributed_time_add_up(build, export):
    export.launch("before", 1)
    export.push("epoch", domain="")
    export.push("load", domain="mine")
    export.push("Thunk", domain="TSL")
    export.launch(FILL, 20)
    export.pop("mine")
    export.push("mlp", 3)
    export.launch("k", 300)
    export.thread = 2
    export.launch("elsewhere", 4000)
    export.operation("uncorrelated", 50000, correlated=False)
    rows = build.report(export.close())
    assert labels(rows) == {"before": 1, "epoch/load/[memset]": 1, "epoch/mlp/k": 1, "elsewhere": 1, "uncorrelated": 1}
    assert sum(row["gpu_ns"] for row in rows) == 54321


def test_processes_in_one_trace_keep_their_own_correlations_and_domains(build, tmp_path):
    for pid, domains in ((1, ["kernmark", "mine"]), (2, ["mine", "kernmark"])):
        export = Export(tmp_path / f"{pid}.sqlite", pid)
        for text in ("k", "1", "2"):
            export.string(text)
        export.string("cuLaunchKernel")
        for domain in domains:
            export.push(str(pid), 4, domain=domain)
        export.launch("k")
        export.close()
    database = sqlite3.connect(tmp_path / "1.sqlite")
    database.execute("ATTACH ? AS other", (str(tmp_path / "2.sqlite"),))
    for table in ("NVTX_EVENTS", "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME"):
        database.execute(f"INSERT INTO {table} SELECT * FROM other.{table}")
    database.commit()
    assert labels(build.report(tmp_path / "1.sqlite")) == {"1/1/k": 1, "2/2/k": 1}


def capture_two_nodes(export):
    export.push("warm-up", domain="")
    for number in (0, 1):
        export.push(f"own{number}", domain="")
        export.push(f"buf{number}", 4)
        export.node_event((1, number))
        export.pop()
        export.pop("")
    for graph in (2, 3):
        for number in (0, 1):
            export.node_event((graph, number))
            export.node_event((graph, number), original=(graph - 1, number))
    export.pop("")


def replay(export, names=("k", "k")):
    export.launch(names[1], node=(3, 1))
    export.operation(names[0], node=(3, 0))


def test_without_a_table_a_node_has_the_ranges_of_its_making(build, export):
    capture_two_nodes(export)
    export.push("decode", domain="")
    replay(export)
    replay(export)
    export.enter("cudaGraphExecUpdate_v10020")
    export.leave()
    replay(export)
    assert labels(build.report(export.close())) == {"decode/own0/buf0/k": 2, "decode/own1/buf1/k": 2, "decode/k": 2}


def test_a_table_is_used_only_if_most_kernel_names_fit(build, export):
    nodes = "[[1,1,0,0,3,0,[],0,0,0],[1,2,0,0,4,0,[],0,0,0]]"
    export.string(f'kernmark-graph-1 77 {{"nodes":{nodes},"texts":["a","b","first","second"]}}')
    export.string('kernmark-graph-1 78 {"nodes":[[1,99]],"texts":[]}')
    for table, names in ((77, ("a", "b")), (77, ("a", "c")), (78, ("a", "b"))):
        export.mark("graph", table)
        replay(export, names)
    result = build.kernmark("report", "--format=csv", export.close())
    assert sorted(result.stdout.splitlines()[1:]) == [
        ",,,,a,2,200",
        ",,,,b,1,100",
        ",,,,c,1,100",
        ",,,first,a,1,100",
        ",,,second,b,1,100",
    ]
    assert "in 1 graph launch the recorded kernels are not those" in result.stderr


def test_a_map_labels_a_trace_taken_without_the_shim(build, plain_trace, model):
    assert labels(build.report(plain_trace(), "--map", model)) == {
        "[memset]": 1,
        "net/forward/in/start": 3,
        **{f"net/forward/layers.{n}/mlp/buf{n} = mm/{kernel}": 3 for n in (0, 1) for kernel in ("gemm", "reduce")},
        **{f"net/forward/layers.{n}/out{n} = gelu/act": 3 for n in (0, 1)},
        "sgd": 3,
    }


def test_a_map_never_overrides_what_the_shim_recorded(build, export, model):
    export.push("another", 1)
    export.launch("start")
    assert labels(build.report(export.close(), "--map", model)) == {"another/start": 1}


@pytest.mark.parametrize("name", ["graphs", "graphs-late"])
def test_stored_traces_from_a_real_gpu(build, unpacked, name):
    """A kernel's grid size is its site's number."""
    path = unpacked(f"traces/{name}.sqlite.xz")
    query = "SELECT 'n' || gridX, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY gridX"
    found = [(row["buffer"], row["launches"], row["gpu_ns"]) for row in build.report(path) if row["kernel"][0] != "["]
    assert sorted(found) == sorted(sqlite3.connect(path).execute(query))


def test_one_kernel_that_does_not_fit_costs_only_its_own_label(build, export):
    nodes = [[1, number + 1, 0, 0, number + 4, 0, [], 0, 0, 0] for number in range(3)]
    export.string("kernmark-graph-1 77 " + json.dumps({"nodes": nodes, "texts": [*"abc", "x", "y", "z"]}))
    export.mark("graph", 77)
    export.launch("a", node=(3, 0))
    export.operation("unloaded", node=(3, 1))
    export.operation("c", node=(3, 2))
    result = build.kernmark("report", "--format=csv", export.close())
    assert sorted(result.stdout.splitlines()[1:]) == [",,,,unloaded,1,100", ",,,x,a,1,100", ",,,z,c,1,100"]
    assert "another name for 1 kernel" in result.stderr


@pytest.mark.parametrize(("names", "is_corrected"), [("xyz", True), ("cyz", True), ("bca", False)])
def test_after_an_unload_the_table_corrects_stale_names_but_not_a_new_order(build, export, names, is_corrected):
    nodes = [[1, number + 1, 0, 0, number + 1, 0, [], 0, 0, 0] for number in range(3)]
    export.string("kernmark-graph-1 77 " + json.dumps({"nodes": nodes, "texts": [*"abc"]}))
    export.enter("cuModuleUnload")
    export.leave()
    export.mark("graph", 77)
    export.enter("cuGraphLaunch")
    export.leave()
    for number, name in enumerate(names):
        export.operation(name, node=(3, number))
    result = build.kernmark("report", "--format=csv", export.close())
    assert sorted(result.stdout.splitlines()[1:]) == [f",,,{name * is_corrected},{name},1,100" for name in "abc"]
    assert (result.stderr == "") == is_corrected


def test_a_started_range_holds_for_the_whole_process(build, export):
    export.launch("before")
    export.push("request", domain="", kind=STARTED_RANGE)
    export.launch("here")
    export.thread = 2
    export.push("own", domain="")
    export.launch("there")
    export.thread = 1
    export.pop("")
    export.thread = 2
    export.launch("after")
    assert labels(build.report(export.close())) == {
        "before": 1,
        "request/here": 1,
        "request/own/there": 1,
        "own/after": 1,
    }


@pytest.mark.parametrize(("name", "warns"), [("step", False), ("step {}", True)])
def test_ranges_that_are_never_popped_do_not_hide_inner_ones(build, export, name, warns):
    for step in range(300):
        export.push(name.format(step), domain="")
        export.push("solver", domain="")
        export.launch("k")
        export.pop("")
    result = build.kernmark("report", "--format=json", export.close())
    rows = json.loads(result.stdout)["rows"]
    assert sum(row["launches"] for row in rows if row["ranges"][-1] == "solver") == 300
    assert ("a pop may be missing" in result.stderr) == warns


def test_the_ids_of_emit_nvtx_do_not_make_a_row_of_each_call(build, export):
    for call in range(3):
        for name in (
            f"aten::mm, seq = {call}, op_id = {call + 9}, sizes = [[2, 3]], input_op_ids = [({call},0), (0,-1)]",
            f"MmBackward0, stashed seq = {call}",
            f"aten::conv2d, op_id = {call}",
        ):
            export.push(name, domain="")
            export.launch("k")
            export.pop("")
    assert labels(build.report(export.close())) == {
        "aten::mm, sizes = [[2, 3]]/k": 3,
        "MmBackward0/k": 3,
        "aten::conv2d/k": 3,
    }


def test_copies_between_host_buffers_are_no_gpu_time(build, export):
    export.launch("k")
    for direction in (1, 9):
        export.launch((direction, 1, 1, 64))
    assert labels(build.report(export.close())) == {"k": 1, "[memcpy HtoD]": 1}
