"""Times the variants of a CPU-bound step side by side.

Each variant runs in several processes, since equal processes differ by a few percent. All are pinned to the same
two cores and take turns, so that drift hits them alike.
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Client, Listener
from pathlib import Path

from common import ROOT


def parse_options(description, rounds, processes, steps, parents=()):
    parser = argparse.ArgumentParser(description=description, parents=parents)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--processes", type=int, default=processes, help="of each variant")
    parser.add_argument("--steps", type=int, default=steps, help="in each turn")
    parser.add_argument("--skip", action="append", default=[], metavar="VARIANT", help="leave this variant out")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    return parser.parse_args()


def pin_to(cores):
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def take_turns(variant, address, steps, around_turn, warm_up, average=statistics.median):
    """For a worker. `steps` has a function for each job, which must wait for the GPU."""

    def timed(step):
        started = time.perf_counter()
        step()
        return time.perf_counter() - started

    for step in [*steps.values()] * warm_up:
        step()
    with Client(address) as driver:
        driver.send(variant)
        cores, others = driver.recv()
        pin_to(others)
        while count := driver.recv():
            pin_to(cores)
            with around_turn():
                times = {job: average([timed(step) for _ in range(count)]) for job, step in steps.items()}
            # A profiler's threads go on between the turns.
            pin_to(others)
            driver.send(times)


def measure(variants, prefix_for, options):
    """Gives each process's variant and turns. `prefix_for(variant, path)` starts its command."""
    jobs = list(variants) * options.processes
    with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/socket", backlog=len(jobs)) as listener:
        processes = [
            subprocess.Popen(
                [
                    *prefix_for(variant, f"{folder}/{index}"),
                    sys.executable,
                    sys.argv[0],
                    "--worker",
                    variant,
                    listener.address,
                ],
                env=os.environ | {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache{index}"},
                stdout=subprocess.DEVNULL,
            )
            for index, variant in enumerate(jobs)
        ]
        workers = [(connection.recv(), connection, []) for connection in [listener.accept() for _ in jobs]]
        cores = sorted(os.sched_getaffinity(0))
        for _, connection, _ in workers:
            connection.send((cores[-4::2], cores[:-4] or cores))
        for _ in range(options.rounds):
            for _, connection, turns in random.sample(workers, len(workers)):
                connection.send(options.steps)
                turns.append(connection.recv())
        for _, connection, _ in workers:
            connection.send(0)
        if any([process.wait() for process in processes]):  # noqa: C419
            sys.exit("a process has failed")
        return [(variant, turns) for variant, _, turns in workers]


def compare(baselines, prefix_for, options):
    """`baselines` has the variant that each is compared with."""
    baselines = {variant: baseline for variant, baseline in baselines.items() if variant not in options.skip}
    processes = measure(baselines, prefix_for, options)
    for job in processes[0][1][0]:
        print_ratios(job, baselines, [(name, [turn[job] for turn in turns]) for name, turns in processes])


def print_ratios(job, baselines, processes):
    medians = {
        name: [statistics.median(times) for variant, times in processes if variant == name] for name in baselines
    }
    print(job)
    for variant, times in medians.items():
        mean, baseline = statistics.mean(times), statistics.mean(medians[baselines[variant]])
        ratio = f"{mean / baseline:.3f}x {baselines[variant]}"
        spread = f"{min(times) / baseline:.3f} to {max(times) / baseline:.3f}"
        print(f"  {variant:24} {mean * 1e3:6.2f} ms  {ratio:18} (its processes: {spread})", flush=True)
