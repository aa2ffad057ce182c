"""Threads, fork, exec and the ways a process ends."""

import os
import subprocess

import pytest


def test_each_thread_follows_its_own_place(puppet, model, model_labels):
    outcome = puppet.run_unharmed("thread=4 { repeat=50 { a b a b } }", map=model)
    assert outcome.labels_by_thread() == [model_labels * 50] * 4
    counts = sorted(push.field("payload") for push in outcome.of("push") if push.field("category") == 1)
    assert counts == list(range(1, 201))


@pytest.mark.parametrize("script", ["a", "thread { a }", "a exit=3", "thread { a exit=3 }"])
def test_open_ranges_are_closed_at_exit(puppet, model, script):
    assert puppet.run_unharmed(script, map=model).timeline() == "[p [f [l0 [x0 a ] ] ] ]"


@pytest.mark.parametrize("when", ["atexit", "static_destructor", "thread_destructor"])
@pytest.mark.parametrize("before", ["", "a b a b"])
def test_launches_while_the_process_exits(puppet, model, model_labels, when, before):
    outcome = puppet.run_unharmed(f"{when} {{ a b a }} {before}", map=model)
    assert outcome.labels() == (model_labels if before else []) + model_labels[:3]


def test_launches_while_a_thread_exits(puppet, model, model_labels):
    assert puppet.run_unharmed("thread { thread_destructor { b a } a }", map=model).labels() == model_labels[:3]


def test_a_thread_that_ends_inside_the_driver(puppet):
    assert puppet.run_unharmed("thread { cancel_thread } a").labels() == ["cancel_thread", "a"]


def test_detached_threads_may_launch_through_the_exit(puppet, model):
    for _ in range(10):
        script = "repeat=3 { detach { repeat=999999999 { a b a b } } } sleep=10 exit=7"
        outcome = puppet.run(script, map=model, log="info", journal=False, check=False)
        assert outcome.result.returncode == 7


def test_underscore_exit_keeps_its_status(puppet, model):
    assert puppet.run_unharmed("a b a b _exit=5", map=model).result.returncode == 5


def test_a_child_starts_afresh_and_leaves_its_parents_ranges_alone(puppet, model, model_labels):
    outcome = puppet.run_unharmed("a fork { a b a b exit=0 } b a b", map=model)
    assert outcome.labels_by_thread() == [model_labels, model_labels]


def test_a_child_reports_only_its_own_launches(puppet):
    outcome = puppet.run("a a fork { exit=0 } fork { a exit=0 }", log="info")
    assert [line.split()[1] for line in outcome.messages if "launches:" in line] == ["1", "2"]


@pytest.mark.variants(None, "old_glibc")
def test_fork_while_other_threads_launch(puppet, model):
    """In the other builds, the sanitizers' allocators and qemu's own locks can be left locked in the child."""
    churn = "detach { repeat=999999999 { a b a b free=cuModuleUnload } }"
    outcome = puppet.run(f"a {churn} {churn} repeat=200 {{ fork {{ a new }} }} _exit=0", map=model, journal=False)
    assert outcome.result.stdout == ""


def test_exec(puppet, model, model_labels):
    assert puppet.run_unharmed("a b a b exec { a b a b }", map=model).labels() == model_labels * 2


def test_nvtx_starts_at_the_first_launch(puppet):
    outcome = puppet.run_unharmed(f"setenv=NVTX_INJECTION64_PATH {{ {puppet.tool} }} a", tool=False)
    assert outcome.labels() == ["a"]


def test_the_programs_own_ranges_keep_their_extents(puppet, model, model_labels):
    outcome = puppet.run_unharmed("range=first { a } range=second { b a } b", map=model)
    own = [e.text or "]" for e in outcome.of("push", "pop", "launch") if e.kind == "launch" or e.domain == ""]
    assert own == ["first", "a", "]", "second", "b", "a", "]", "b"]
    assert outcome.labels() == model_labels


def test_a_closed_stderr_pipe_does_not_kill_the_program(puppet):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {name: str(value) for name, value in puppet.environment(log="debug").items()}
    assert subprocess.run(puppet.command("a"), env=env, stderr=writer).returncode == 0
    os.close(writer)


@pytest.mark.unsanitized
def test_a_pending_cancellation_waits_until_the_launch_is_over(puppet, model):
    """A first launch reads maps, and a message is written, and both are cancellation points."""
    outcome = puppet.run("via=proc2 other cancelled { a b a b }", map=model, journal=False, log="debug")
    assert outcome.result.stdout.splitlines()[-1] == "finished 1"
    assert "not cancelled" not in outcome.result.stdout
