"""Recording a part of a job: chosen steps, cudaProfilerStart, `kernmark record`, and workers that end abruptly."""

import contextlib
import csv
import os
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from support.build import run
from support.explanation import explained
from support.files import shell_script
from support.launches import column, exported
from support.recording import counts

SERVER = "init repeat=100000 { a b end_step sleep=5 }"


def test_only_the_chosen_steps_are_recorded_and_an_earlier_graph_has_its_labels(build, record, model):
    script = "init capture=g { a b a b } instantiate=e { g } repeat=9 { x replay=e end_step }"
    launches = exported(build, record(script, "--steps=4:6", "-m", model).folder)
    assert column(launches, "step") == [4] * 5 + [5] * 5
    assert column(launches, "buffer") == ["", "x0", "y0", "x1", "y1"] * 2


@pytest.mark.parametrize(("steps", "expected"), [(":3", [1, 2]), ("1:2", [1]), ("3:", [3, 4])])
def test_either_end_of_the_steps_may_be_open(build, record, steps, expected):
    recorded = record("init repeat=4 { a end_step }", f"--steps={steps}")
    assert [launch["step"] or 1 for launch in exported(build, recorded.folder)] == expected


def test_steps_that_never_come_get_a_message(record):
    assert "A step ends with" in record("init a a", "--steps=5:6").messages[0]


@pytest.mark.parametrize("options", [["--steps=5"], ["--steps=6:5"], ["--steps=0:1"], ["--steps=1:5", "--paused"]])
def test_bad_steps_are_refused(build, tmp_path, options):
    assert build.kernmark("run", *options, "--", "true", check=False, cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(("options", "expected"), [([], [4, 8, 12]), (["--steps=5:12"], [8])])
def test_one_step_in_four_is_recorded(build, record, options, expected):
    recorded = record("init repeat=13 { a b end_step }", "--every=4", *options)
    assert recorded.periods() == [{"a": 1, "b": 1}] * len(expected)
    assert column(exported(build, recorded.folder), "step")[::2] == expected


def test_the_steps_between_are_timed_and_are_no_part_of_the_recorded_ones(build, record):
    recorded = record("init repeat=6 { repeat=4 { a sleep=10 b end_step } a sleep=60 b end_step }", "--every=5")
    found = explained(build, recorded.folder)
    assert (found["profiling"]["basis"], found["step"]["count"], found["stalls"]) == ("timed_steps", 6, [])
    assert 60e6 <= found["step"]["wall_ns"] < 95e6
    assert 9e6 <= found["step"]["unprofiled_ns"] < 30e6
    assert "from the steps that were only timed" in recorded.result.stderr


@pytest.mark.plain_build
def test_kernmarks_own_time_is_recorded_and_is_no_sample(build, record, tmp_path):
    recorded = record("init repeat=10 { repeat=2000 { a } sleep=10 end_step }")
    build.kernmark("export", recorded.folder, "-o", tmp_path / "tables.sqlite")
    with contextlib.closing(sqlite3.connect(tmp_path / "tables.sqlite")) as tables:
        (own_ns,) = tables.execute("SELECT sum(duration_ns) FROM own_times").fetchone()
        states = {state for (state,) in tables.execute("SELECT state FROM host_samples")}
    assert own_ns > 20_000 * 10
    assert "profiling" not in states


def test_a_job_that_ends_before_its_first_recorded_step_gets_a_message(record):
    assert "a multiple of 20" in record("init repeat=5 { a end_step }", "--every=20").messages[0]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--every=0", 2),
        ("--every=-3", 2),
        ("--every=x", 2),
        ("--every=2 --paused", 2),
        ("--every=2 --profiler=nsys", 1),
    ],
)
def test_a_bad_every_is_refused(build, tmp_path, options, status):
    result = build.kernmark("run", *options.split(), "--", "true", check=False, cwd=tmp_path)
    assert (result.returncode, "--every" in result.stderr) == (status, True)


def test_nsys_records_only_the_chosen_steps(build, nsys, puppet, tmp_path):
    command = [
        "env",
        f"LD_LIBRARY_PATH={puppet.library_path}",
        *puppet.command("repeat=6 { scope=s { a } end_step sleep=50 }"),
    ]
    trace = nsys.through_run(build, tmp_path / "out", command, options=["--steps=3:5", "--nsys-args=-t nvtx"])
    assert [found.text for found in trace.ranges()].count("s") == 2


@pytest.mark.parametrize("granularity", ["buffer", "off"])
def test_a_paused_recorder_obeys_the_programs_profiler_calls(record, granularity):
    script = "init x profiler_start a profiler_stop y profiler_start b profiler_stop z"
    assert record(script, "--paused", granularity=granularity).periods() == [{"a": 1}, {"b": 1}]
    assert record(script, granularity=granularity).periods() == [dict.fromkeys("xaybz", 1)]


@pytest.mark.plain_build
def test_the_first_launch_after_a_pause_has_its_callers(record):
    script = "init capture=g { x } instantiate=e { g } replay=e start a"
    (label,) = record(script, "--paused", callers="on").counts()
    assert label.startswith("main/")


def test_a_map_is_followed_through_a_pause(record, model):
    assert list(record("init a b start a b", "--paused", "-m", model).counts()) == ["p/f/l1/x1/a", "p/f/l1/y1/b"]


def test_replays_in_a_pause_leave_the_times_of_the_recorded_ones_alone(build, record):
    graphs = "capture=g { a } instantiate=e { g } capture=h { b } instantiate=f { h }"
    period = "start replay=e replay=f slow stop repeat=3 { replay=e x } repeat=3 { replay=f } sync"
    recorded = record(f"init {graphs} repeat=3 {{ {period} }}", "--paused")
    assert recorded.periods() == [{"a": 1, "b": 1, "slow": 1}] * 3
    assert {each["end_ns"] - each["start_ns"] for each in exported(build, recorded.folder)} == {1000}


def test_pauses_from_another_thread_lose_no_call_and_no_launch(record):
    """`counts` fails on the warning that either loss would bring."""
    launching = "spawn { repeat=200 { repeat=50 { scope=s { replay=e b fill } } sleep=1 } }"
    script = (
        f"init capture=g {{ a }} instantiate=e {{ g }} b stop b {launching} repeat=100 {{ start sleep=2 stop }} join"
    )
    assert {"s/a", "s/b"} <= set(record(script).counts())


def test_launches_whose_calls_share_an_id_get_no_label(build, record):
    folder = record("init scope=s { a } scope=t { freeze } scope=u { b c }").folder
    result = build.kernmark("report", "--format=csv", folder)
    assert "CUPTI gave 2 calls the id of another, so their launches have no label" in result.stderr
    scopes = {row["kernel"]: row["scope"] for row in csv.DictReader(result.stdout.splitlines())}
    assert scopes == {"a": "s", "freeze": "", "b": "", "c": ""}


def test_a_step_that_a_pause_has_cut_does_not_count(build, record):
    steps = "repeat=6 { a b end_step }"
    found = explained(build, record(f"init {steps} a stop sleep=1000 b end_step start {steps}").folder)
    assert max(step["wall_ns"] for kind in found["kinds"] for step in kind["steps"]) < 500e6


@pytest.fixture
def job(build, puppet, tmp_path):
    """Starts ranks of a job in the folder "job", and gives them once they can be recorded."""
    ranks = []

    def start(script, *options, size=1, processes=1):
        for rank in range(size):
            launcher = {"RANK": rank, "WORLD_SIZE": size} if size > 1 else {}
            env = os.environ | {name: str(value) for name, value in (puppet.environment([]) | launcher).items()}
            command = [build.command, "run", "-o", "job", *options, "--", *puppet.command(script)]
            ranks.append(
                subprocess.Popen(command, env=env, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL)
            )
        wait_until(lambda: len(list(tmp_path.glob("job/.*/*.alive"))) == size * processes)
        return ranks

    yield start
    for rank in ranks:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(rank.pid, signal.SIGKILL)
        rank.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def record_job(build, tmp_path):
    return lambda **options: build.kernmark("record", "job", "--seconds=0.5", cwd=tmp_path, **options)


def test_every_process_of_every_rank_is_recorded_each_time(build, job, record_job, tmp_path):
    job(f"spawn {{ fork {{ {SERVER} }} }} sleep=300 {SERVER}", "--paused", size=2, processes=2)
    for number in (1, 2, 3):
        result = record_job()
        assert "over 4 devices" in result.stdout
        assert result.stderr == f"kernmark: for the full report: kernmark report job/recording-{number}\n"
        launches = exported(build, tmp_path / f"job/recording-{number}")
        assert (len(set(column(launches, "process"))), set(column(launches, "rank"))) == (4, {0, 1})
        assert max(column(launches, "end_ns")) - min(column(launches, "start_ns")) < 5e9
    sizes = {file: file.stat().st_size for file in tmp_path.glob("job/*.kmrec")}
    time.sleep(0.6)
    assert len(sizes) == 12
    assert sizes == {file: file.stat().st_size for file in tmp_path.glob("job/*.kmrec")}


def test_a_recorder_that_runs_goes_on_afterwards_and_given_maps_apply(build, job, record_job, model, tmp_path):
    job(SERVER, "--profiler=cupti", "-m", model)
    assert "f > l" in record_job().stdout
    (gathered,) = tmp_path.glob("job/recording-1/*.kmrec")
    wait_until(lambda: max(tmp_path.glob("job/*.kmrec")).name > gathered.name)


def test_it_says_why_a_job_cannot_be_recorded(build, job, record_job, record, tmp_path):
    def refusal():
        result = record_job(check=False)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    assert "no job's folder" in refusal()
    (rank,) = job("init sleep=100000", "--paused")
    assert "launched nothing" in refusal()
    os.killpg(rank.pid, signal.SIGSTOP)
    assert "does not answer" in refusal()
    os.killpg(rank.pid, signal.SIGKILL)
    rank.wait()
    wait_until(lambda: "was killed" in refusal())
    assert "the job has ended" in build.kernmark("record", record("init a").folder, check=False).stderr


def test_ctrl_c_ends_the_recording_and_only_one_runs_at_a_time(build, job, record_job, tmp_path):
    job(SERVER, "--paused")
    first = subprocess.Popen([build.command, "record", "job", "--seconds=1000"], cwd=tmp_path)
    wait_until(lambda: any(tmp_path.glob("job/*.kmrec")))
    assert "another `kernmark record`" in record_job(check=False).stderr
    first.terminate()
    first.wait()
    (answer,) = tmp_path.glob("job/.trace/*.answer")
    wait_until(lambda: "done" in answer.read_text())


def test_only_the_folders_owner_can_ask(job, record_job, tmp_path):
    if os.geteuid() != 0 and run(["sh", "-c", "sudo -n true"], check=False).returncode != 0:
        pytest.skip("needs root or sudo, to make another user's files")

    def give_away(path):
        run([*["sudo", "-n"] * (os.geteuid() != 0), "chown", "12345", path])

    job(SERVER, "--paused")
    (tmp_path / "foreign").write_text("1 100\n")
    give_away(tmp_path / "foreign")
    (tmp_path / "foreign").rename(tmp_path / "job/.request")
    time.sleep(0.5)
    assert not any(tmp_path.glob("job/.trace/*.answer"))
    give_away(tmp_path / "job")
    assert "only the folder's owner" in record_job(check=False).stderr


WORKERS = """
import ctypes, multiprocessing, os, sys, time

def work(name):
    driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuModuleGetFunction(ctypes.byref(handle), 1, name.encode())
    for _ in range(3):
        driver.cuLaunchKernel(handle, 1, 1, 1, 1, 1, 1, 0, None, None, None)

def work_for_ever(has_worked):
    work("killed")
    has_worked.set()
    time.sleep(100)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    returning = context.Process(target=work, args=["returned"])
    returning.start()
    returning.join()
    with context.Pool(2) as pool:
        pool.map(work, ["pooled"] * 4)
    killed = context.Process(target=work_for_ever, args=[has_worked := context.Event()])
    killed.start()
    has_worked.wait()
    killed.kill()
    killed.join()
    print(returning.exitcode, killed.exitcode)
"""


@pytest.mark.plain_build
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_lose_nothing_however_they_end(build, record, tmp_path, method):
    (tmp_path / "workers.py").write_text(WORKERS)
    recorded = record([sys.executable, tmp_path / "workers.py", method])
    assert recorded.result.stdout == "0 -9\n"
    assert counts(build, recorded.folder) == {"returned": 3, "pooled": 12, "killed": 3}


def test_under_nsys_a_forked_worker_names_the_remedy(puppet):
    (message,) = puppet.run("fork { a } b", NSYS_PROFILING_SESSION_ID="1").messages
    assert "--trace-fork-before-exec=true" in message


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("options", "named"), [(["-I"], "-I"), (["-uE"], "-E"), (["-X", "utf8", "-S"], "-S"), (["-WIgnore", "-u"], None)]
)
def test_a_python_that_skips_the_start_up_file_gets_a_message(record, options, named):
    script = WORKERS.partition("def work_for_ever")[0] + "work('a')"
    said = [
        message.split()[1]
        for message in record([sys.executable, *options, "-c", script, "-I"]).messages[:-1]
        if "Python part" in message
    ]
    assert said == [named] * bool(named)


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("version", "offered", "options", "expected"),
    [
        ("2026.1.2", "node", [], "node"),
        ("2026.4.1", "node", [], "node"),
        ("2026.4.1", "nvtx-live nvtx-precapture", [], "node:nvtx-live"),
        ("2026.4.1", "nvtx-live nvtx-precapture", ["--steps=5:6"], "node:nvtx-precapture"),
    ],
)
def test_nsys_is_asked_to_label_replays_where_it_can(build, tmp_path, version, offered, options, expected):
    shell_script(tmp_path / "nsys", f'echo version {version} {offered} "$@"')
    result = run([build.command, "run", *options, "true"], {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, cwd=tmp_path)
    assert f" --cuda-graph-trace={expected} " in result.stdout


def test_a_length_that_is_no_number_is_refused(build):
    assert build.kernmark("record", "job", "--seconds=nan", check=False).returncode == 2
