"""Scores `explain` against a stopwatch: runs each workload bare, profiled, and with each known fix. Needs a GPU."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scoreboard.scores import Score, report
from scoreboard.workloads import WORKLOADS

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


def start(name, pool, options):
    """Gives a function that waits for the workload's runs, and scores them."""
    workload, folder = WORKLOADS[name], options.output
    run = folder / name.replace(",", "").replace(" ", "-")
    profiled = pool.submit(step_of, workload.command, folder, [options.kernmark, "run", "-o", run, "--"])
    bare = [pool.submit(step_of, workload.command, folder) for _ in range(BARE_RUNS)]
    fixed = {fix: pool.submit(step_of, f"{workload.command} {fix}", folder) for fix in workload.fixes.split()}

    def score():
        profiled.result()
        times = {"bare": [each.result() for each in bare], "fixed": {fix: each.result() for fix, each in fixed.items()}}
        run.with_suffix(".json").write_text(json.dumps(times))
        found = subprocess.check_output([options.kernmark, "explain", run, "--format=json"])
        return Score(name, json.loads(found), **times)

    return score


def main():
    parser = argparse.ArgumentParser(prog="python -m scoreboard", description=__doc__)
    parser.add_argument("output", type=Path, help="a new folder for the runs and their times")
    parser.add_argument("--kernmark", default=ROOT / "build/kernmark")
    parser.add_argument("--jobs", type=int, default=4, help="programs at once; each needs up to 20 GB of the GPU")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="WORKLOAD")
    options = parser.parse_args()
    options.output = options.output.resolve()
    options.output.mkdir()
    for source in PROGRAMS.glob("*.cu"):
        subprocess.run(["nvcc", "-O2", "-arch=native", source, "-o", options.output / source.stem], check=True)
    scores = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for score in [start(name, pool, options) for name in options.only]:
            try:
                scores.append(score())
            except RuntimeError as error:
                print(error, file=sys.stderr)
    print(report(scores))
    return int(len(scores) < len(options.only))


if __name__ == "__main__":
    sys.exit(main())
