"""Threads, forks, unloading, failing launches and changing maps, all at once."""

import contextlib
import itertools
import random
import re
import threading

import pytest

from support.build import program, site, write_map

THREADS = 4


def make_programs(generator):
    """Each has its own first kernel. The others recur within and between programs, and one always fails."""
    return {
        f"p{number}": [f"start{number}", *generator.choices(["a", "b", "c", "d", "fail"], k=generator.randint(2, 9))]
        for number in range(6)
    }


def make_work(generator, programs, steps):
    """Gives puppet's words, and the truth about each launch of the thread that runs them."""
    words, truth = [], []
    for _ in range(steps):
        name = generator.choice(list(programs))
        for index, kernel in enumerate(programs[name]):
            words += generator.choices([[], ["free=cuModuleUnload"], ["sleep=1"]], [80, 4, 2])[0]
            words.append(kernel)
            if kernel != "fail":
                truth.append([name, "f", f"l{index // 3}", f"{name}.{index}"])
    return words, truth


@contextlib.contextmanager
def changing_maps(folder, programs):
    """Two maps appear late, and all are replaced again and again by equal ones."""
    done = threading.Event()

    def write(name):
        sites = [site(kernel, f"{name}.{index}", f"l{index // 3}") for index, kernel in enumerate(programs[name])]
        write_map(folder / ".staged", program(name, "f", *sites)).rename(folder / f"{name}.json")

    def keep_writing():
        for name in itertools.cycle(programs):
            if done.wait(0.01):
                return
            write(name)

    folder.mkdir()
    for name in list(programs)[:-2]:
        write(name)
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        yield folder
    finally:
        done.set()
        writer.join()


def make_run(seed, steps, forks_among_threads):
    generator = random.Random(seed)
    programs = make_programs(generator)
    work = [make_work(generator, programs, steps) for _ in range(THREADS + 1)]
    threads = " ".join(f"spawn {{ thread{number} {' '.join(words)} }}" for number, (words, _) in enumerate(work[1:], 1))
    forks = f"repeat=5 {{ sleep=10 fork {{ thread0 {' '.join(work[0][0])} }} }}"
    script = f"{threads} {forks} join" if forks_among_threads else f"{threads} join {forks}"
    return programs, script, [truth for _, truth in work]


@pytest.mark.parametrize("seed", range(6))
def test_ranges_balance_and_no_label_is_wrong(puppet, tmp_path, can_fork_among_threads, seed):
    programs, script, truths = make_run(seed, 300, can_fork_among_threads)
    with changing_maps(tmp_path / "maps", programs) as maps:
        outcome = puppet.run(script, map=maps)
    assert outcome.messages == []
    assert set(outcome.result.stdout.splitlines()) <= {"fail: error 719"}
    first_kernels = {}
    for launch in outcome.of("launch"):
        first_kernels.setdefault(launch.thread, launch.text)
    assert len(first_kernels) == THREADS + 5
    exact = total = 0
    for first, labels in zip(first_kernels.values(), outcome.labels_by_thread(), strict=True):
        assert labels[0] == ""
        for label, truth in zip(labels[1:], truths[int(first.removeprefix("thread"))], strict=True):
            assert set(label.split("/")) <= {"", *truth}
            exact += label == "/".join(truth)
            total += 1
    assert exact > total / 2


@pytest.mark.unsanitized
def test_memory_is_flat(puppet, tmp_path, can_fork_among_threads):
    programs, script, _ = make_run(0, 100, can_fork_among_threads)
    with changing_maps(tmp_path / "maps", programs) as maps:
        outcome = puppet.run(f"repeat=2 {{ {script} }} heap {{ repeat=20 {{ {script} }} }}", map=maps, journal=False)
    # The puppet itself keeps a few KB for each thread.
    assert int(re.search(r"heap growth: (-?\d+)", outcome.result.stdout)[1]) < 20 * THREADS * 4096
