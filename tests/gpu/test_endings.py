"""The recorder on a job that is interrupted, and on one that hangs."""

import os
import signal
import subprocess
import time

import pytest

from support.gpu import PROGRAMS


@pytest.fixture
def start(build, python_with, tmp_path):
    def job(case):
        command = [
            build.command,
            "run",
            "--profiler=cupti",
            "-o",
            tmp_path / "job",
            "--",
            python_with("torch"),
            PROGRAMS / "interrupted.py",
            case,
        ]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    return job


def sines_in(build, folder):
    rows = build.kernmark("report", folder, "--format=csv", "--group-by=buffer").stdout.splitlines()
    return sum(int(row.split(",")[5]) for row in rows if row.split(",")[3] == "sin")


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_job_loses_no_finished_launch(build, start, tmp_path, record_property, send, number):
    job = start("loop")
    job.stdout.readline()
    time.sleep(0.5)
    send(job.pid, number)
    finished = int(job.stdout.read().split()[-1])
    job.communicate()
    assert job.returncode == 128 + number
    record_property("kept", f"{sines_in(build, tmp_path / 'job')} of {finished}")
    assert sines_in(build, tmp_path / "job") >= finished


@pytest.mark.parametrize("waiting", ["synchronize", "item"])
def test_a_kernel_that_spins_is_named_meanwhile(build, start, tmp_path, record_property, waiting):
    job = start(waiting)
    job.stdout.readline()
    said = build.kernmark("record", tmp_path / "job", "--seconds=0.5").stderr
    record_property("said", said)
    assert job.poll() is None
    assert " is in Sequential > forward > 1 > spin (" in said
    assert "interrupted.py:" in said
    assert sines_in(build, tmp_path / "job") == 3000
    assert (job.communicate()[0], job.returncode) == ("4.0\n", 0)


def test_a_launch_that_waits_for_room_in_the_queue_is_named_meanwhile(build, start, tmp_path, record_property):
    job = start("full_queue")
    job.stdout.readline()
    time.sleep(1)
    # CUPTI gives no record meanwhile, so there is nothing to explain, and the status is 1.
    said = build.kernmark("record", tmp_path / "job", "--seconds=0.5", check=False).stderr
    record_property("said", said)
    assert job.poll() is None
    assert " waits on the host in sin (" in said
    assert (job.communicate()[0], job.returncode) == ("4.0\n", 0)
    assert sines_in(build, tmp_path / "job") == 8000
