"""What profilers cost on a CUDA graph of many scopes. Needs a GPU, PyTorch, Triton and nsys.

Each variant runs tests/gpu/programs/graph_scopes.py alone on the GPU. "To end" is the time from the start of the
capture until the command has ended, with kernmark's closing explanation, and "to report" until a table by scope is on
disk too. torch.profiler has none for a graph's
kernels, so its time ends with its traces.
"""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from common import NSYS_PROFILE, ROOT

PROGRAM = [sys.executable, ROOT / "tests/gpu/programs/graph_scopes.py"]
VARIANTS = ["none", "floor", "proton", "proton-hook", "torch", "nsys", "kernmark", "kernmark-long"]
SLOW_VARIANTS = ["torch", "nsys", "kernmark-long"]


def steps(variant, build, folder):
    """The command, its environment, and the command that makes the report, unless the profiler writes its own."""
    if variant == "floor":
        return [*PROGRAM, "none"], {"CUDA_INJECTION64_PATH": str(build / "tests/bench/libcupti_floor.so")}, None
    if variant == "nsys":
        report = ["nsys", "stats", "-q", "-r", "cuda_gpu_kern_sum", "-f", "csv", folder / "trace.nsys-rep"]
        return [*NSYS_PROFILE, "-o", folder / "trace", *PROGRAM, "nvtx"], {}, report
    if variant.startswith("kernmark"):
        command = [build / "kernmark", "run", "--profiler=cupti", "-o", folder, "--", *PROGRAM, "kernmark"]
        return command, {}, [build / "kernmark", "report", folder, "--format=csv"]
    return [*PROGRAM, variant, f"--output={folder}/profile"], {}, None


def run(command, env):
    """Gives the output and the peak memory in KiB."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, env=os.environ | env, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    if status != 0:
        raise ChildProcessError(f"{command[0]} ended with {os.waitstatus_to_exitcode(status)}:\n{text[-1000:]}")
    return text, usage.ru_maxrss


def check_counts(table, options, replays):
    launches = Counter()
    for row in csv.DictReader(table.splitlines()):
        launches[row["scope"].split("/")[0]] += int(row["launches"])
    # A product may be more than one kernel.
    each = launches["scope1"] // replays
    expected = [replays * (each + (index % options.every == 0)) for index in range(options.scopes)]
    if each < 4 or [launches[f"scope{index}"] for index in range(options.scopes)] != expected:
        sys.exit("kernmark's launch counts are wrong")


def recorded_kernels(variant, output, folder):
    if variant == "floor":
        return int(re.search(r"floor: (\d+)", output)[1])
    return sum(file.read_bytes().count(b'"cat": "kernel"') for file in Path(folder).glob("*.json"))


def measure(variant, options):
    replays = options.replays * (10 if variant == "kernmark-long" else 1)
    sizes = [f"--{name}={getattr(options, name)}" for name in ("scopes", "size", "every", "period")]
    with tempfile.TemporaryDirectory() as folder:
        command, env, report = steps(variant, options.build.resolve(), Path(folder))
        output, _ = run([*command, *sizes, f"--replays={replays}"], env)
        ended = time.time()
        size = sum(file.stat().st_size for file in Path(folder).iterdir() if file.is_file())
        table, report_kib = run(report, {}) if report else ("", 0)
        finished = time.time()
        if variant.startswith("kernmark"):
            check_counts(table, options, replays)
        elif variant in ("floor", "torch") and recorded_kernels(variant, output, folder) < 4 * options.scopes * replays:
            sys.exit(f"{variant} lost records")
    own = json.loads(re.search(r"result (.*)", output)[1])
    return {
        "capture s": own["captured"] - own["started"],
        "replay ms": (own["replayed"] - own["captured"]) / replays * 1e3,
        "of it, cuts": own["cuts"] / replays * 1e3,
        "CPU ms": own["replay_cpu"] / replays * 1e3,
        "to end s": ended - own["started"],
        "to report s": finished - own["started"],
        "peak MiB": own["peak_kib"] / 1024,
        "report MiB": report_kib / 1024,
        "files MiB": size / 2**20,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--scopes", type=int, default=5000)
    parser.add_argument("--size", type=int, default=64, help="of the square matrices")
    parser.add_argument("--every", type=int, default=10, help="n-th scope has a Triton kernel; at least 2")
    parser.add_argument("--replays", type=int, default=100, help="kernmark-long makes ten times as many")
    parser.add_argument("--period", type=int, default=10, help="replays")
    parser.add_argument("--rounds", type=int, default=3, help=f"{SLOW_VARIANTS} run in the first alone")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--cores", type=int, help="use only so many, as on a busy host")
    options = parser.parse_args()
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cores :])

    results = defaultdict(list)
    failures = 0
    for turn in range(options.rounds):
        for variant in options.variants:
            if turn > 0 and variant in SLOW_VARIANTS:
                continue
            try:
                figures = measure(variant, options)
            except ChildProcessError as error:
                failures += 1
                print(variant, "failed:", error, file=sys.stderr)
                continue
            results[variant].append(figures)
            print(variant, *(f"{value:.2f}" for value in figures.values()), file=sys.stderr)
    columns = list(next(iter(results.values()), [{}])[0])
    print(f"{'medians':14}", *(f"{column:>12}" for column in columns))
    for variant, runs in results.items():
        print(f"{variant:14}", *(f"{statistics.median(each[column] for each in runs):12.2f}" for column in columns))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
