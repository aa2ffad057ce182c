"""What `--counters` costs beyond the recorder: in the step, in the process's memory, and in the wait for the explanation."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT

VARIANTS = ("--profiler=cupti", "--counters")


def measure(build, case, option):
    with tempfile.TemporaryDirectory() as folder:
        program = [sys.executable, ROOT / "tests/gpu/programs/counted.py", case]
        command = [build / "kernmark", "run", option, "-o", f"{folder}/run", "--", *program]
        env = os.environ | {"PYTHONPATH": str(ROOT / "tests/workloads")}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
            said = {line.split()[0]: (line.split()[-1], time.perf_counter()) for line in run.stdout}
        waited = time.perf_counter() - said["result"][1]
        if len(list(Path(folder).glob("run/*.kmgpu"))) != 1 + VARIANTS.index(option):
            sys.exit(f"{option} did not give the samples that it should")
        return int(said["result"][0]) / 1e6, int(said["resident"][0]) / 2**20, waited


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", default=["training", "decoding", "scan"])
    options = parser.parse_args()
    for case in options.cases:
        rounds = [[measure(options.build, case, option) for option in VARIANTS] for _ in range(options.rounds)]
        plain, counted = ([*map(statistics.median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True))
        print(
            f"{case:9} step {plain[0]:.3f} ms, {counted[0] / plain[0]:.3f}x; memory {counted[1] - plain[1]:+.0f} MiB;",
            f"explanation after {plain[2]:.1f} s, {counted[2] - plain[2]:+.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
