"""--group-by rank, device, stream and grid."""

import contextlib
import json
import sqlite3

import pytest

from support.export import Export


@pytest.fixture
def ranks(tmp_path):
    for rank in (0, 1):
        export = Export(tmp_path / f"rank{rank}.sqlite", pid=rank + 1)
        export.device = rank + 2
        export.push("net", 1)
        export.launch("a", 100 + rank)
        export.pop()
        export.stream = 9
        export.launch("b", 10 + rank)
        export.close()
    return tmp_path


def labels(result):
    """The tree's last column, with two spaces for each level."""
    lines = result.stdout.split("\n\n")[0].splitlines()
    tree = [line[lines[0].index("label") :] for line in lines[2:]]
    return [" " * (2 * (line.index("─") // 3)) + line.split("─ ")[1] for line in tree]


def test_a_tree_of_places(build, ranks):
    assert labels(build.kernmark("report", ranks / "rank1.sqlite", "-g", "rank,device,stream,program")) == [
        "rank 1",
        "  GPU 3",
        "    stream 7",
        "      net",
        "    stream 9",
        "      (unattributed)",
    ]
    assert labels(build.kernmark("report", ranks, "-g", "stream")) == ["stream 7", "stream 9"]


def test_csv_gets_columns_after_its_seven(build, ranks):
    assert build.kernmark("report", ranks, "-f", "csv", "-g", "device,rank,program").stdout.splitlines() == [
        "program,phase,scope,buffer,kernel,launches,gpu_ns,rank,device",
        "net,,,,,1,101,1,3",
        "net,,,,,1,100,0,2",
        ",,,,,1,11,1,3",
        ",,,,,1,10,0,2",
    ]


def test_json_gets_numbers_and_a_lone_trace_has_no_rank(build, ranks):
    lone = (ranks / "rank0.sqlite").rename(ranks / "lone.sqlite")
    rows = json.loads(build.kernmark("report", lone, "-f", "json", "-g", "rank,stream").stdout)["rows"]
    assert [(row["rank"], row["stream"], row["gpu_ns"]) for row in rows] == [(None, 7, 100), (None, 9, 10)]
    assert "device" not in rows[0]
    assert labels(build.kernmark("report", lone, "-g", "rank")) == ["(no rank)"]


def test_a_diff_by_stream(build, ranks):
    result = build.kernmark("diff", ranks / "rank0.sqlite", ranks / "rank1.sqlite", "-f", "csv", "-g", "stream,program")
    assert result.stdout.splitlines()[1:] == ["stream 7 > net,1,100,1,101,1", "stream 9 > (unattributed),1,10,1,11,1"]


def test_a_real_traces_grids_tell_one_kernels_sizes_apart(build, unpacked):
    trace = unpacked("traces/graphs.sqlite.xz")
    with contextlib.closing(sqlite3.connect(f"file:{trace}?immutable=1", uri=True)) as database:
        query = "SELECT printf('%dx%dx%d', gridX, gridY, gridZ), count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1"
        expected = dict(database.execute(query))
    rows = json.loads(build.kernmark("report", trace, "-f", "json", "-g", "grid").stdout)["rows"]
    assert {row["grid"]: row["launches"] for row in rows if row["grid"]} == expected
    assert {f"grid {grid}" for grid in expected} <= set(labels(build.kernmark("report", trace, "-g", "grid")))
    assert len(expected) > 1
