"""The built-in recorder, on the stand-in driver and CUPTI. Every operation there takes 1 µs."""

import contextlib
import json
import re
import resource
import shutil
import sqlite3
import sys
import time

import pytest

from support.launches import exported
from support.puppet import PYTHON_PRELUDE, Outcome
from support.recording import counts

#: As from outside the job, so that the recorder has no warning.
KILL = "shell='KERNMARK_NOTES= sh -c \"kill -KILL $PPID\"'"


def test_kernels_fills_and_ranges_are_recorded(record, model, model_labels):
    recorded = record("init repeat=3 { range=step { a b a b } } fill _Z5otherPf fail", "-m", model)
    expected = {
        f"{label.replace('p/f/', 'p/f/step/')}/{kernel}": 3 for label, kernel in zip(model_labels, "abab", strict=True)
    }
    assert recorded.counts() == expected | {"[memset]": 1, "other(float*)": 1}
    assert all(row["gpu_ns"] == 1000 * row["launches"] for row in recorded.build.report(recorded.folder))
    assert recorded.messages == [f"for the full report: kernmark report {recorded.folder}"]
    assert "the GPU's step" in recorded.result.stderr


def test_it_is_the_default_where_nsys_is_missing(build, puppet, tmp_path):
    build.kernmark("run", *puppet.command("init a"), cwd=tmp_path, env=puppet.environment([], PATH=tmp_path))
    assert counts(build, tmp_path / "kernmark-out") == {"a": 1}


def test_the_program_sees_no_difference(record, puppet):
    script = "a init range=r { b fail } thread=2 { a } fork { exit=0 } shell='echo child' atexit { a } exit=3"
    assert record(script, status=3).result.stdout == puppet.run(script, preload=[], check=False).result.stdout


def test_every_format_and_diff_work_on_periods(record, model, tmp_path):
    recorded = record("init repeat=2 { a b a b } period repeat=3 { a b a b }", "-m", model)
    kernmark = recorded.build.kernmark
    assert len(json.loads(kernmark("report", recorded.folder, "--format=json").stdout)["processes"]) == 1
    assert '"x0"' in kernmark("report", recorded.folder, "--format=html").stdout
    kernmark("report", recorded.folder, "--format=perfetto", "-o", tmp_path / "perfetto")
    assert (tmp_path / "perfetto").read_bytes().count(b"stream 7") == 1
    assert [row["invocation"] for row in recorded.build.report(recorded.folder, "--invocations")] == list("12345")
    assert set(recorded.counts("--skip=3").values()) == {2}
    assert "p > f > l0 > x0,2,1000,3,1000,0" in kernmark("diff", *recorded.files, "--format=csv").stdout
    assert "leaves nothing" in kernmark("report", recorded.folder, "--skip=5", check=False).stderr


def test_a_report_can_begin_in_a_later_period(record, model):
    recorded = record("init tune period tune a b a b log period log", "-m", model)
    counted = recorded.counts("--from=p")
    assert (counted["log"], sum(counted.values())) == (2, 6)


def test_a_period_alone_finds_the_runs_maps(record, model):
    recorded = record("init a b a b period a", "-m", model, granularity="phase")
    assert "p/f/l1/y1/b" in counts(recorded.build, recorded.files[0])


def test_start_stop_and_periods(record):
    recorded = record("init x period start a period period b stop y stop period start start c", "--paused")
    first, second, _ = recorded.files
    said = ["file none", "started 1", f"file {first}", "file none", f"file {second}", "file none", "file none"]
    assert recorded.result.stdout.splitlines() == [*said, "started 1", "started 1"]
    assert recorded.periods() == [{"a": 1}, {"b": 1}, {"c": 1}]


@pytest.mark.parametrize(
    ("script", "options"), [("start init a", ["--paused"]), ("stop init x start a", [])], ids=["start", "stop"]
)
def test_control_before_the_driver_starts(record, script, options):
    assert record(script, *options).counts() == {"a": 1}


def test_an_exit_handler_may_end_a_period(record):
    recorded = record("init a period atexit { b stop }")
    assert recorded.result.stdout.split()[1::2] == list(map(str, recorded.files))
    assert recorded.periods() == [{"a": 1}, {"b": 1}]


def test_without_the_recorder_the_api_does_nothing(puppet):
    assert puppet.run_unharmed("init start a period stop").result.stdout == "started 0\nfile none\nfile none\n"


def test_a_period_can_be_reported_while_the_program_runs(record, build, tmp_path):
    report = f"shell='{build.command} report --format=csv {tmp_path}/out0/*1.kmrec'"
    recorded = record(f"init scope=s {{ a a period b {report} }}")
    assert ",,s,,a,2,2000\nshell 0" in recorded.result.stdout
    assert len(recorded.messages) == 1


def test_ranges_that_are_open_at_a_cut_label_both_periods(record, model):
    recorded = record("init range=r { scope=s { a b stop x start a period b } c }", "-m", model)
    assert recorded.periods() == [
        {"p/f/r/s/l0/x0/a": 1, "p/f/r/s/l0/y0/b": 1},
        {"p/f/r/s/l1/x1/a": 1},
        {"p/f/r/s/l1/y1/b": 1, "r/c": 1},
    ]


def test_only_a_scope_that_lies_whole_in_a_period_has_a_rate(record):
    recorded = record("work=10 { init a } period work=20 { a } work=30 { a period a }")
    rows = json.loads(recorded.build.kernmark("report", recorded.folder, "--format=json").stdout)["rows"]
    assert {row["scope"][0]: row["flops"] for row in rows} == {"work10": 10, "work20": 20, "work30": 0}


def test_work_that_finishes_late_goes_to_the_period_that_launched_it(record):
    recorded = record("init scope=s { slow } a period b period sleep=700 c sync")
    assert recorded.periods() == [{"s/slow": 1, "a": 1}, {"b": 1}, {"c": 1}]


def test_a_graph_captured_before_the_start_keeps_its_labels(record, model, model_labels):
    capture = "range=warm-up { capture=g { range=own { a b } a b scope=s { fill } } instantiate=e { g } }"
    recorded = record(f"init {capture} replay=e start replay=e period repeat=2 {{ replay=e }}", "--paused", "-m", model)
    labels = ["p/f/own/l0/x0/a", "p/f/own/l0/y0/b", "p/f/l1/x1/a", "p/f/l1/y1/b", "p/f/s/[memset]"]
    assert recorded.periods() == [dict.fromkeys(labels, 1), dict.fromkeys(labels, 2)]


@pytest.mark.parametrize("between", ["", "sleep=500", "period"])
def test_an_update_ends_the_applications_ranges_of_a_graph(record, between):
    script = f"init capture=g {{ range=own {{ a }} }} capture=h {{ a }} instantiate=e {{ g }} replay=e {between}"
    assert record(f"{script} update=e {{ h }} replay=e").counts() == {"own/a": 1, "a": 1}


@pytest.mark.parametrize(("node", "pauses"), [("", 2), ("fill", 0), ("unwatched=b", 0)])
def test_fills_pause_only_for_a_large_graph_of_kernels(record, tmp_path, node, pauses):
    graph = (
        f"capture=g {{ repeat=1000 {{ a }} {node} }}" if node == "fill" else f"build=g {{ repeat=1000 {{ a }} {node} }}"
    )
    script = f"init {graph} instantiate=e {{ g }} repeat=2 {{ replay=e fill }}"
    recorded = record(script, KERNMARK_TEST_JOURNAL=tmp_path / "journal")
    assert recorded.counts()["[memset]"] == (4 if node == "fill" else 2)
    # Once more as the recording ends.
    assert len(Outcome(recorded.result, tmp_path / "journal").of("fills off")) == pauses + 1


def test_other_threads_fills_are_recorded_beside_such_a_graph(record):
    script = "init build=g { repeat=1000 { a } } instantiate=e { g } spawn { repeat=20000 { fill } } repeat=200 { replay=e } join"
    assert record(script).counts() == {"a": 200000, "[memset]": 20000}


def test_every_kind_of_nvtx_range(record):
    script = "init begin=x a range=y { wide { b } thread { end } c } d domain=TSL { domain=mine { e } }"
    assert record(script).counts() == {"x/a": 1, "x/y/é/b": 1, "y/c": 1, "d": 1, "mine/e": 1}


@pytest.mark.parametrize("way", ["popped", "pushed", "attached", "started"])
def test_ranges_of_the_payload_extension(record, way):
    assert record(f"init range=r {{ payload={way} {{ a }} b }} c").counts() == {f"r/{way}/a": 1, "r/b": 1, "c": 1}


def test_a_started_range_holds_for_every_thread_and_period(record):
    recorded = record("init begin=x thread { range=y { a } } period thread { b } end thread { c }")
    assert recorded.periods() == [{"x/y/a": 1}, {"x/b": 1, "c": 1}]


def test_ranges_that_are_never_popped_do_not_hide_later_ones(record):
    recorded = record("init repeat=3000 { push=step range=solver { a } }")
    result = recorded.build.kernmark("report", recorded.folder, "--format=json")
    assert sum(row["launches"] for row in json.loads(result.stdout)["rows"] if row["ranges"][-1] == "solver") == 3000
    assert "a pop may be missing" in result.stderr


def test_a_kernel_does_not_take_the_name_of_one_that_was_unloaded(record):
    """The stand-in gives a new kernel the address of an old one, and its CUPTI the old name, as the real ones do."""
    graph = "capture=g { e f h } instantiate=x { g } replay=x"
    recorded = record(f"init a b c free=cuModuleUnload d period free=cuModuleUnload {graph} f")
    assert recorded.periods() == [dict.fromkeys("abcd", 1), {"e": 1, "f": 2, "h": 1}]


def test_the_runs_own_maps_change_nothing(record, model):
    """The launches that the shim saw outside the program are an autotuner's trials."""
    recorded = record("init b b b program=p { site=0 a site=1 b site=2 a site=3 b }", "-m", model)
    assert recorded.counts("-m", recorded.folder / "maps") == recorded.counts()
    assert recorded.counts("--from=p", "-m", model) == recorded.counts("--from=p")


def test_threads_keep_their_labels_while_another_cuts(record, model, model_labels):
    script = "init detach { repeat=40 { sleep=2 period } } thread=4 { repeat=5000 { a b a b } } sleep=500"
    recorded = record(script, "-m", model)
    assert recorded.counts() == {f"{label}/{kernel}": 20000 for label, kernel in zip(model_labels, "abab", strict=True)}
    assert len(recorded.files) > 1


def test_each_process_has_its_own_files(record):
    recorded = record("fork { init a exit=0 } init b fork { exit=0 } stop exec { init c }")
    assert sorted(map(list, recorded.periods())) == [["a"], ["b"], ["c"]]
    assert {file.stat().st_mode & 0o777 for file in recorded.files} == {0o600}


def test_a_killed_process_leaves_what_was_flushed(record):
    recorded = record(f"init scope=s {{ a a sleep=1000 slow sleep=1000 {KILL} }}", status=137)
    result = recorded.build.kernmark("report", recorded.folder, "--format=csv")
    assert result.stdout.splitlines()[1:] == [",,s,,a,2,2000"]
    assert re.findall(r"kmrec: (.*)", result.stderr) == [
        "this period has not ended: the process still runs, has crashed, or was killed",
        "the GPU time of 1 launch is missing",
    ]


@pytest.mark.parametrize(("version", "kept_if_killed"), [(130001, ["a"]), (130202, ["a", "b"])])
def test_an_old_cupti_is_not_flushed_once_a_graph_has_a_copy_node(record, version, kept_if_killed):
    script = "init a sleep=1000 build=g { copy_node } b sleep=1000"
    killed = record(f"{script} {KILL}", status=137, test_cupti_version=version)
    rows = killed.build.kernmark("report", killed.folder, "--format=csv").stdout.splitlines()[1:]
    assert sorted(row.split(",")[4] for row in rows) == kept_if_killed
    assert record(script, test_cupti_version=version).counts() == {"a": 1, "b": 1}


def test_calls_that_wait_are_recorded(build, record):
    def waits(script):
        database = record(script).folder / "export.sqlite"
        build.kernmark("export", database.parent, "-o", database)
        with contextlib.closing(sqlite3.connect(database)) as tables:
            return tables.execute("SELECT count(*) FROM waits WHERE cause = 'sync'").fetchone()[0]

    assert waits("init repeat=5 { end_step a sync b }") == 5
    assert waits("init repeat=5 { end_step a b }") == 0


def test_work_that_the_program_does_not_wait_for_is_counted(record):
    assert "2 launches is missing: the GPU had not finished" in record("init a slow slow").result.stderr


def test_launches_without_their_calls_are_counted(record):
    assert "did not report the calls of 2 launches" in record("init a unannounced unannounced").result.stderr


def test_dropped_records_are_counted(record):
    recorded = record("init a drop drop drop")
    assert recorded.messages[0] == "the recorder fell behind, and dropped 3 records"
    assert "dropped 3 records" in recorded.build.kernmark("report", recorded.folder).stderr


def test_a_full_disk_is_counted_and_the_next_period_tries_again(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    recorded = record("init a sleep=700 repeat=1000 { b } period c", limit=limit, granularity="off")
    assert recorded.messages[0].endswith("File too large; the rest of this period is not recorded")
    result = recorded.build.kernmark("report", recorded.folder, "--format=csv")
    (lost,) = re.findall(r"(\d+) records could not be written", result.stderr)
    assert recorded.messages[1] == f"the recorder could not write {lost} records"
    rows = {line.split(",")[4]: int(line.split(",")[5]) for line in result.stdout.splitlines()[1:]}
    # A launch is its call's start and end, and its kernel.
    assert rows.pop("b", 0) + int(lost) / 3 == pytest.approx(1000, abs=100)
    assert rows == {"a": 1, "c": 1}


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_replays(record):
    replays = "repeat=20 { repeat=200 { range=r { replay=e } } period }"
    script = f"init capture=g {{ repeat=50 {{ scope=s {{ a }} }} }} instantiate=e {{ g }} {replays} heap {{ repeat=10 {{ {replays} }} }}"
    recorded = record(script)
    assert recorded.counts() == {"r/s/a": 11 * 20 * 200 * 50}
    # The records in that time fill over 400 MB of CUPTI's buffers.
    assert int(re.search(r"heap growth: (-?\d+)", recorded.result.stdout)[1]) < 8 << 20


@pytest.mark.parametrize("granularity", ["buffer", "off"])
@pytest.mark.parametrize("script", ["init a profiler { b sleep=500 b } start", "profiler { init b b } start"])
def test_it_stands_aside_for_another_profiler(record, puppet, script, granularity):
    recorded = record(script, granularity=granularity)
    assert recorded.result.stdout == puppet.run(script, preload=[]).result.stdout
    assert "subscribed 0\nthe other profiler got" in recorded.result.stdout
    assert [message.startswith("the recorder stands aside") for message in recorded.messages].count(True) == 1
    if recorded.files:
        assert "another profiler took over" in recorded.build.kernmark("report", recorded.folder).stderr
    assert len(recorded.files) == script.startswith("init")


def test_a_profiler_with_its_own_cupti_gets_the_one_that_the_driver_has(record, puppet, tmp_path):
    other = shutil.copy(puppet.standin / "libcupti.so.13", tmp_path / "libcupti.so")
    assert "subscribed 0\nthe other profiler got" in record("init a profiler { b }", OTHER_CUPTI=other).result.stdout


def test_it_stands_aside_for_another_tool_in_the_environment(record, puppet):
    recorded = record("init a", NVTX_INJECTION64_PATH=puppet.tool)
    assert recorded.messages == [f"the recorder stands aside for the profiler in NVTX_INJECTION64_PATH, {puppet.tool}"]
    assert recorded.files == []


def test_it_stands_aside_under_nsys(build, nsys, puppet, model, tmp_path):
    command = [build.command, "run", "--profiler=cupti", "-o", tmp_path / "out", "-m", model, "--"]
    command += ["env", f"LD_LIBRARY_PATH={puppet.library_path}", *puppet.command("init a")]
    trace = nsys.profile(tmp_path / "outer", command, trace="nvtx")
    assert [found.text for found in trace.ranges()] == ["p", "f", "l0", "x0"]
    assert (trace.result.stdout + trace.result.stderr).count("kernmark:") == 1


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"),
        ("CONDA_PREFIX", "lib/python3.10/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"),
        ("KERNMARK_CUPTI", ""),
    ],
)
def test_the_python_environments_cupti_comes_before_a_toolkits(record, puppet, tmp_path, variable, place):
    library = tmp_path / "my [env]" / place
    library.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(puppet.standin / "libcupti.so.13", library)
    recorded = record("init a", KERNMARK_TEST_JOURNAL=tmp_path / "journal", **{variable: tmp_path / "my [env]"})
    assert [event.text for event in Outcome(recorded.result, tmp_path / "journal").of("cupti")] == [str(library)]


def test_without_cupti_the_program_runs_on(record):
    recorded = record("init a start", cupti="/no/such/libcupti.so")
    assert recorded.result.stdout == "started 0\n"
    assert recorded.messages[0].startswith("the recorder is off: no CUPTI for CUDA 13 was found")
    assert recorded.messages[1:] == ["nothing was recorded"]


@pytest.mark.plain_build
def test_the_python_api(record):
    script = """
driver.cuInit(0)
launch("k")
print(kernmark.next_period(), kernmark.start_recording())
with kernmark.scope("s"):
    launch("k")
print(kernmark.next_period(), kernmark.stop_recording())"""
    recorded = record([sys.executable, "-c", PYTHON_PRELUDE + script], "--paused")
    assert recorded.result.stdout == f"None True\n{recorded.files[0]} None\n"
    assert recorded.counts() == {"s/k": 1}


def test_kernels_have_their_grids(build, record):
    folder = record("init a abc fill a sync").folder
    assert build.kernmark("report", folder, "-f", "csv", "-g", "kernel,grid").stdout.splitlines()[1:] == [
        ",,,,a,2,2000,1x1x1",
        ",,,,[memset],1,1000,",
        ",,,,abc,1,1000,3x1x1",
    ]


def test_recording_stops_at_the_reserve_and_the_program_goes_on(record, tmp_path):
    reserve = (shutil.disk_usage(tmp_path).free >> 20) + 100_000
    recorded = record("init repeat=3 { repeat=100 { a } period } shell='echo saved'", reserve_mib=reserve)
    assert "saved" in recorded.result.stdout
    assert sum(f"the disk is down to the {reserve} MiB" in message for message in recorded.messages) == 1
    assert {file.stat().st_size for file in recorded.files} == {72}


def test_a_recording_that_cupti_has_cut_says_so(build, record):
    recorded = record("init a fatal b")
    assert recorded.messages[0] == "CUPTI has stopped with an error, so no later GPU work is recorded"
    assert "CUPTI stopped with an error" in build.kernmark("report", recorded.folder).stderr


def test_an_old_cupti_is_not_flushed_at_the_end_of_such_a_period_either(build, record, tmp_path):
    report = f"shell='{build.command} report --format=csv {tmp_path}/out0/*1.kmrec'"
    recorded = record(f"init build=g {{ copy_node }} a period {report} b", test_cupti_version=130001)
    assert ",a," not in recorded.result.stdout
    assert "cannot safely be asked" in recorded.messages[0]
    assert recorded.periods() == [{"a": 1}, {"b": 1}]


def test_the_host_and_the_gpu_are_on_one_clock_under_wsl(build, record):
    before = time.time_ns()
    for launch in exported(build, record("init a sleep=50 b", test_wsl=1).folder):
        assert before < launch["call_ns"] <= launch["start_ns"] < time.time_ns()
