"""Clocks and counters, sampled from outside the program. The stand-ins for NVML and PM sampling say how they behave."""

import re
import subprocess
import time

import pytest

from support.build import run
from support.explanation import explained

pytestmark = pytest.mark.plain_build
STEPS = "init repeat={} {{ a b sync sleep=20 }}"
UUID = "f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff"


@pytest.fixture(autouse=True)
def _with_nvml(puppet):
    puppet.library_path += f":{puppet.standin}/nvml"


def dumped(build, folder, kind):
    lines = [line for file in folder.glob("*.kmgpu") for line in build.kernmark("dump", file).stdout.splitlines()]
    return [line for line in lines if line.startswith(kind + " ")]


def test_clocks_are_sampled_with_no_option(build, record):
    recorded = record(STEPS.format(40), KERNMARK_TEST_CLOCK="1500 0x4")
    clocks = explained(build, recorded.folder)["clocks"]
    assert clocks.pop("samples") >= 3
    assert clocks == {
        "sm_hz": 1500 * 10**6,
        "highest_sm_hz": 1980 * 10**6,
        "memory_hz": 2619 * 10**6,
        "watts": 690,
        "throttled": {"power_cap": 1, "heat": 0, "hardware_slowdown": 0, "setting": 0},
    }
    sentence = "The GPU was throttled by its power cap 100% of the time: its clock averaged 1.50 of 1.98 GHz, at 690 W."
    assert sentence in recorded.result.stderr
    assert {line.split()[1] for line in dumped(build, recorded.folder, "clock_sample")} == {"device=1"}
    assert dumped(build, recorded.folder, "counter_sample") == []


@pytest.mark.parametrize("clock", ["1980 0", "1975 0x4", "1500 0"])
def test_a_gpu_at_its_highest_clock_or_with_no_reason_is_not_called_throttled(record, clock):
    assert "throttled" not in record(STEPS.format(25), KERNMARK_TEST_CLOCK=clock).result.stderr


def test_force_removes_the_samples_of_the_run_before(build, puppet, tmp_path):
    command = [build.command, "run", "--profiler=cupti", "--force", "-o", tmp_path / "out", "--"]
    for _ in range(2):
        run([*command, *puppet.command(STEPS.format(15))], puppet.environment(preload=[]))
    assert len(list(tmp_path.glob("out/*.kmgpu"))) == 1


@pytest.mark.parametrize("buffer", ["holds", "overflows"])
def test_counters_are_sampled_and_work_of_others_is_not_given_to_the_job(build, record, buffer):
    recorded = record(STEPS.format(80), "--counters", KERNMARK_TEST_COUNTERS=buffer)
    samples = dumped(build, recorded.folder, "counter_sample")
    assert len(samples) > 10_000
    assert {line.split(maxsplit=3)[3] for line in samples} == {"duration=20000 counts=10,20,6000,8000,10000,60"}
    assert f"gpu_uuid device=0 {UUID}" in dumped(build, recorded.folder, "gpu_uuid")
    found = explained(build, recorded.folder)
    assert found["counters"] == {"covered_share": 0, "overlapped_share": 0, "is_gpu_shared": True}
    assert {site["counters"] for site in found["sites"]} == {None}
    assert "another process used the GPU, and its share cannot be told" in recorded.result.stderr
    assert not any(re.search("(no|without) counters", message) for message in recorded.messages)


@pytest.mark.parametrize(
    ("state", "remedy"), [("forbidden", "NVreg_RestrictProfilingToAdminUsers=0"), ("taken", "dcgmi profile --pause")]
)
def test_without_access_the_run_goes_on_and_says_how_to_get_it(record, state, remedy):
    recorded = record(STEPS.format(40) + " exit=3", "--counters", status=3, KERNMARK_TEST_COUNTERS=state)
    assert recorded.counts() == {"a": 40, "b": 40}
    assert [message for message in recorded.messages if "counters" in message and remedy not in message] == []
    assert recorded.result.stderr.count(remedy) == 1


def test_a_run_that_is_too_short_for_counters_says_so(record):
    assert "let the steps run for 3 s or more" in record("init repeat=5 { a b sync }", "--counters").result.stderr


def test_a_running_job_gets_counters_and_clocks_for_one_recording(build, puppet, tmp_path):
    job = tmp_path / "job"
    environment = {name: str(value) for name, value in puppet.environment(preload=[]).items()}
    command = [build.command, "run", "--paused", "-o", job, "--", *puppet.command(STEPS.format(5000))]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not list(job.glob(".trace/*.alive")):
                assert server.poll() is None
                time.sleep(0.02)
            build.kernmark("record", job, "--seconds=1.5", "--counters", env=environment)
            build.kernmark("record", job, "--seconds=0.5", env=environment)
        finally:
            server.terminate()
    first, second = (explained(build, job / f"recording-{number}") for number in (1, 2))
    assert ("counters" in first, "counters" in second, "clocks" in second) == (True, False, True)


def test_a_damaged_file_of_samples_costs_only_those(build, record):
    recorded = record(STEPS.format(15))
    (file,) = recorded.folder.glob("*.kmgpu")
    assert "only the GPU's clocks or counters" in build.kernmark("explain", file, check=False).stderr
    file.write_text("damaged")
    result = build.kernmark("explain", recorded.folder)
    assert re.fullmatch(rf"kernmark: {file}: .*; its samples are left out\n", result.stderr)
    assert "A step takes" in result.stdout
