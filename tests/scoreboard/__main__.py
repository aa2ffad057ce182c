"""Scores `explain` against a stopwatch: runs each workload bare, profiled, and with each known fix. Needs a GPU."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scoreboard.scores import Score, report
from scoreboard.workloads import WORKLOADS, Workload

PROGRAMS = Path(__file__).resolve().parent / "programs"
ROOT = PROGRAMS.parents[2]
BARE_RUNS = 2


def step_of(command, folder, prefix=()):
    """By the program's own timer. Programs start side by side, and then have the GPU to themselves in turn."""
    file, *flags = command.split()
    program = [sys.executable, PROGRAMS / file] if file.endswith(".py") else [folder / Path(file).stem]
    environment = os.environ | {
        "PYTHONPATH": str(ROOT / "tests/workloads"),
        "QUIET_LOCK": str(folder / "lock"),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    result = subprocess.run([*prefix, *program, *flags], env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{result.stderr[-2000:]}")
    return int(next(line for line in result.stdout.splitlines() if line.startswith("result ")).split()[1])


def runs_of(name):
    """Each with what tells it from an equal one. Workloads share their unprofiled runs."""
    workload = WORKLOADS[name]
    file, *flags = workload.command.split()

    def command(*more):
        return " ".join([file, *sorted([*flags, *more])])

    bare = {number: (command(), number) for number in range(BARE_RUNS)}
    return {"profiled": (command(), name), **bare, **{fix: (command(fix), 0) for fix in workload.fixes.split()}}


def in_waves(runs, jobs):
    """A program that began while others wait for their turn would hold them all up, so they go in groups that fit the GPU."""
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    room = int(subprocess.check_output(query).split()[0]) / 1024
    waves = []
    # Those that compile take longest to start, so they go together.
    for run in sorted(runs, key=lambda run: not re.search("compile|reduce-overhead|lengths", run[0])):

        def fits(wave, run=run):
            needed = sum(Workload(command, "").gigabytes for command, _ in (*wave, run))
            return needed <= room and len(wave) < jobs and (".cu" in wave[0][0]) == (".cu" in run[0])

        if wave := next(filter(fits, waves), None):
            wave.append(run)
        else:
            waves.append([run])
    return waves


def folder_of(name, options):
    return options.output / name.replace(",", "").replace(" ", "-")


def measure(run, options):
    command, name = run
    prefix = [options.kernmark, "run", "-o", folder_of(name, options), "--"] if name in WORKLOADS else []
    step = step_of(command, options.output, prefix)
    print(f"{command} ({name}): {step / 1e6:.2f} ms", file=sys.stderr)
    return step


def score(name, results, options):
    steps = {key: results[run].result() for key, run in runs_of(name).items()}
    del steps["profiled"]
    times = {"bare": [steps.pop(number) for number in range(BARE_RUNS)], "fixed": steps}
    folder = folder_of(name, options)
    folder.with_suffix(".json").write_text(json.dumps(times))
    found = subprocess.check_output([options.kernmark, "explain", folder, "--format=json"])
    return Score(name, json.loads(found), **times)


def main():
    parser = argparse.ArgumentParser(prog="python -m scoreboard", description=__doc__)
    parser.add_argument("output", type=Path, help="a new folder for the runs and their times")
    parser.add_argument("--kernmark", default=ROOT / "build/kernmark")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="programs at once, at most")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="WORKLOAD")
    options = parser.parse_args()
    options.output = options.output.resolve()
    options.output.mkdir()
    for source in PROGRAMS.glob("*.cu"):
        subprocess.run(["nvcc", "-O2", "-arch=native", source, "-o", options.output / source.stem], check=True)
    results, scores = {}, []
    for wave in in_waves(dict.fromkeys(run for name in options.only for run in runs_of(name).values()), options.jobs):
        with ThreadPoolExecutor(len(wave)) as pool:
            results |= {run: pool.submit(measure, run, options) for run in wave}
    for name in options.only:
        try:
            scores.append(score(name, results, options))
        except RuntimeError as error:
            print(error, file=sys.stderr)
    print(report(scores))
    return int(len(scores) < len(options.only))


if __name__ == "__main__":
    sys.exit(main())
