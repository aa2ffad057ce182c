"""A recording keeps a job's last moments however it ends, and names the launches that had not finished."""

import os
import re
import signal
import subprocess
import sys

import pytest

from support.build import run
from support.puppet import PYTHON_PRELUDE
from support.recording import counts

pytestmark = pytest.mark.plain_build

LAUNCHING = (
    PYTHON_PRELUDE
    + """
import ctypes, os, resource, signal, threading, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
libc = ctypes.CDLL(None)
driver.cuInit(0)
for _ in range(300):
    launch("a")
"""
)
ENDINGS = {
    "signal.signal(signal.SIGINT, signal.default_int_handler); raise KeyboardInterrupt": 130,
    "libc._Exit(3)": 3,
    "libc.quick_exit(3)": 3,
    "os.execv('/bin/sh', ['sh', '-c', 'exit 4'])": 4,
    "libc.execlp(b'sh', b'sh', b'-c', b'exit $0', b'5', None)": 5,
    "libc.execle(b'/bin/sh', b'sh', b'-c', b'exit $N', None, (ctypes.c_char_p * 2)(b'N=6'))": 6,
    "os.abort()": 134,
    "signal.raise_signal(signal.SIGTERM); os._exit(1)": 143,
    "signal.raise_signal(signal.SIGKILL)": 137,
    "os.setpgid(0, 0); os.killpg(0, signal.SIGTERM); os._exit(1)": 143,
    "os.setpgid(0, 0); os.killpg(0, signal.SIGKILL)": 137,
    "signal.signal(signal.SIGTERM, print); signal.signal(signal.SIGTERM, signal.SIG_DFL); signal.raise_signal(15)": 143,
    "threading.Thread(target=lambda: (os.kill(os.getpid(), 15), os._exit(1))).start(); time.sleep(9)": 143,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_launch_is_lost(record, ending):
    assert record([sys.executable, "-c", LAUNCHING + ending], status=ENDINGS[ending]).counts() == {"a": 300}


def test_a_signal_lets_the_launch_that_holds_cuptis_lock_finish(record):
    script = "signal.setitimer(signal.ITIMER_REAL, 0.02); launch('dawdling'); time.sleep(9)"
    recorded = record([sys.executable, "-c", LAUNCHING + script], status=128 + signal.SIGALRM)
    assert recorded.counts() == {"a": 300, "dawdling": 1}


def test_quick_exit_saves_after_the_programs_handlers(record):
    script = """
handler = ctypes.CFUNCTYPE(None)(lambda: launch("b") and None)
getattr(libc, "__cxa_at_quick_exit")(handler, None)
libc.quick_exit(3)"""
    assert record([sys.executable, "-c", LAUNCHING + script], status=3).counts() == {"a": 300, "b": 1}


def test_an_exec_that_finds_no_program_costs_no_running_launch_its_time(record):
    script = "launch('slow'); libc.execv(b'/no/such/program', None); driver.cuCtxSynchronize()"
    assert record([sys.executable, "-c", LAUNCHING + script]).counts() == {"a": 300, "slow": 1}


@pytest.mark.parametrize("function", ["execv", "execvp"])
def test_another_preloads_hook_on_exec_is_not_passed_by(record, tmp_path, function):
    (tmp_path / "hook.c").write_text(f"void _exit(int); int {function}(const char* a, char* const* b) {{ _exit(9); }}")
    run(["gcc", "-shared", "-fPIC", "hook.c", "-o", "hook.so"], cwd=tmp_path)
    script = LAUNCHING + f"libc.{function}(b'/bin/true', (ctypes.c_char_p * 2)(b'true'))"
    command = f'LD_PRELOAD=$LD_PRELOAD:{tmp_path}/hook.so "$0" -c "$1"'
    assert record(["sh", "-c", command, sys.executable, script], status=9).counts() == {"a": 300}


def test_the_program_sees_the_default_actions_and_keeps_its_own_handlers(record):
    script = """
action = ctypes.create_string_buffer(256)
libc.sigaction(signal.SIGHUP, None, action)
print(action.raw[:8] == bytes(8), libc.signal(signal.SIGHUP, 0), libc.signal(signal.SIGHUP, 1))
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
for number in (signal.SIGTERM, signal.SIGHUP):
    os.kill(os.getpid(), number)
launch("b")"""
    recorded = record([sys.executable, "-c", LAUNCHING + script])
    assert (recorded.result.stdout, recorded.periods()) == ("True 0 0\nhandled\n", [{"a": 300, "b": 1}])


@pytest.fixture
def running(build, puppet, tmp_path):
    """Starts a job in the folder "job", and gives it once it has printed a line."""
    jobs = []

    def start(command, **variables):
        env = os.environ | {name: str(value) for name, value in puppet.environment([], **variables).items()}
        words = [build.command, "run", "--profiler=cupti", "-o", tmp_path / "job", "--", *command]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        jobs.append(subprocess.Popen(words, env=env, cwd=tmp_path, start_new_session=True, **pipes))
        jobs[0].stdout.readline()
        return jobs[0]

    yield start
    if jobs[0].poll() is None:
        os.killpg(jobs[0].pid, signal.SIGKILL)
    jobs[0].communicate()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_from_outside_in_the_middle_of_a_launch(build, running, puppet, tmp_path, send, number):
    job = running(puppet.command("init repeat=300 { a } shell=echo repeat=100000000 { b }"))
    send(job.pid, number)
    job.communicate(timeout=60)
    assert job.returncode == 128 + number
    assert ",,,,a,300,300000" in build.kernmark("report", tmp_path / "job", "--format=csv").stdout


HANGS = LAUNCHING + "with kernmark.scope('layer'):\n    launch('slow')\nprint(flush=True)\ntime.sleep(100)"
STUCK = "kernmark: rank 0 is in layer > slow, which GPU 0 had not finished when the recording ended\n"


def test_the_closing_summary_names_the_launch_that_hangs(build, running, tmp_path):
    job = running([sys.executable, "-c", HANGS], RANK=0, WORLD_SIZE=1)
    job.terminate()
    assert STUCK in job.communicate(timeout=60)[1]
    report = build.kernmark("report", tmp_path / "job", "--format=csv")
    assert report.stdout.splitlines()[1:] == [",,,,a,300,300000"]


def test_record_names_it_while_the_job_hangs(build, running, tmp_path):
    job = running([sys.executable, "-c", HANGS], RANK=0, WORLD_SIZE=1)
    assert STUCK in build.kernmark("record", tmp_path / "job", "--seconds=0.2").stderr
    assert job.poll() is None


BLOCKS = (
    LAUNCHING
    + """
def fill_the_queue():
    launch("slow")
    with kernmark.scope("head"):
        print(flush=True)
        launch("blocked")
    driver.cuCtxSynchronize()
time.sleep(0.6)
"""
)
WAITS = "kernmark: rank 0 waits on the host in head > a launch, as it does when the GPU's queue is full"


def test_record_names_a_launch_call_that_holds_cupti_up_and_the_job_loses_nothing(build, running, tmp_path):
    job = running([sys.executable, "-c", BLOCKS + "fill_the_queue()"], RANK=0, WORLD_SIZE=1)
    said = build.kernmark("record", tmp_path / "job", "--seconds=0.2").stderr
    assert WAITS in said
    assert "does not answer" not in said
    (tmp_path / "unblocked").touch()
    assert "waits on the host" not in job.communicate(timeout=60)[1]
    assert counts(build, tmp_path / "job") == {"a": 300, "slow": 1, "head/blocked": 1}


@pytest.mark.parametrize(
    ("ending", "status"), [("os.abort()", 134), ("os.kill(os.getpid(), 15)", 143), ("libc.exit(3)", 3)]
)
def test_a_watchdog_ends_a_job_whose_launch_call_holds_cupti_up(running, ending, status):
    script = BLOCKS + f"threading.Timer(1.5, lambda: {ending}).start(); fill_the_queue()"
    job = running([sys.executable, "-c", script], RANK=0, WORLD_SIZE=1)
    assert WAITS in job.communicate(timeout=60)[1]
    assert job.returncode == status


def test_a_job_whose_only_launch_hangs(record):
    messages = record("init scope=s { slow }").messages
    assert any(re.fullmatch(r"process \d+ is in s > slow, which .*", message) for message in messages)
    assert messages[-1].endswith("this period has no finished GPU work")


def test_a_crash_before_the_first_write_is_named_as_the_cause(record):
    recorded = record(["sh", "-c", "ulimit -c 0; kill -SEGV $$"], status=139)
    assert recorded.messages == ["nothing was recorded before a signal ended the program: Segmentation fault"]


def test_a_running_jobs_folder_is_not_replaced(build, running, tmp_path):
    job = running([sys.executable, "-c", LAUNCHING + "print(flush=True); time.sleep(100)"])
    result = build.kernmark("run", "--force", "-o", tmp_path / "job", "true", check=False)
    assert (result.returncode, "a job is still running there" in result.stderr) == (1, True)
    job.terminate()
    job.wait()
    assert counts(build, tmp_path / "job") == {"a": 300}


def test_record_says_when_another_profiler_has_taken_over(build, running, puppet, tmp_path):
    running(puppet.command("init a profiler { b } shell=echo sleep=100000"))
    result = build.kernmark("record", tmp_path / "job", "--seconds=0.1", check=False)
    assert "has used another profiler" in result.stderr
    assert "launched nothing" not in result.stderr


def test_two_hosts_processes_with_one_id_are_both_kept(puppet, record, tmp_path):
    (tmp_path / "pid.c").write_text("int getpid(void) { return 4242; }")
    run(["gcc", "-shared", "-fPIC", "pid.c", "-o", "pid.so"], cwd=tmp_path)
    one = f"LD_PRELOAD=$LD_PRELOAD:{tmp_path}/pid.so {puppet.command('init')[0]} init sleep=300"
    assert record(["sh", "-c", f"{one} a & {one} b; wait"]).counts() == {"a": 1, "b": 1}
