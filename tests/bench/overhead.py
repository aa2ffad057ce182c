"""What the shim costs: at start-up, at each launch, and to load a map. The case under nsys needs a GPU."""

import argparse
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import NSYS_PROFILE, ROOT

STEP, LARGE, HUGE = 12, 7143, 71430  # blocks of 14 sites


def spread(values):
    return f"{statistics.median(values):8.1f} ({min(values):.1f} to {max(values):.1f})"


class Bench:
    def __init__(self, build, baseline, folder, rounds):
        self.folder, self.rounds = folder, rounds
        builds = [each.resolve() for each in (build, baseline) if each]
        self.shims = [{"LD_PRELOAD": f"{each}/libkernmark.so", "PYTHONPATH": f"{each}/python"} for each in builds]
        self.program = build / "tests/bench/launch_cost"
        self.empty_driver = {"LD_LIBRARY_PATH": str(build / "tests/bench/empty")}
        self.empty_tool = {"NVTX_INJECTION64_PATH": str(build / "tests/standin/libnvtx_tool.so")}
        self.shim = self.shims[0]

    def map(self, blocks, other_blocks=0):
        file = self.folder / f"{blocks}-{other_blocks}.json"
        if not file.exists():
            command = [self.program, "map", file, str(blocks), str(other_blocks)]
            subprocess.run(command, env=self.empty_driver, check=True)
        return {"KERNMARK_MAP": str(file)}

    def map_of_alike_programs(self, count):
        file = self.folder / f"{count}-alike.json"
        subprocess.run([self.program, "alike", file, str(STEP), str(count)], env=self.empty_driver, check=True)
        return {"KERNMARK_MAP": str(file)}

    def map_of_distinct_kernels(self, blocks):
        """The worst case: no two sites share a kernel."""
        numbers = itertools.count()
        shared = Path(self.map(blocks)["KERNMARK_MAP"]).read_text()
        file = self.folder / f"{blocks}-distinct.json"
        file.write_text(re.sub(r'"kernel": "\w+', lambda kernel: f"{kernel[0]}_{next(numbers)}", shared))
        return {"KERNMARK_MAP": str(file)}

    def figures(self, env, *words):
        command = list(map(str, words))
        result = subprocess.run(command, env=os.environ | self.shim | env, capture_output=True, text=True)
        found = re.search(r"result (.*)", result.stdout)
        if not found or "kernmark:" in result.stdout + result.stderr:
            raise SystemExit(f"{command} failed:\n{result.stdout}{result.stderr}")
        return [float(figure) for figure in found[1].split()]

    def in_turns(self, cases, describe, program=None):
        """Prints what `describe` makes of each case's figures over all rounds, and the same of the baseline's."""
        runs = {name: [[] for _ in self.shims] for name in cases}
        program = program or [self.program]
        for _ in range(self.rounds):
            for name, (env, *words) in cases.items():
                for shim, results in zip(self.shims, runs[name], strict=True):
                    results.append(self.figures(self.empty_driver | env | shim, *program, *words))
        for name, by_shim in runs.items():
            own, *baselines = [list(zip(*results, strict=True)) for results in by_shim]
            print(f"{name:52}{describe(*own)}")
            for baseline in baselines:
                ratio = statistics.median(own[0]) / statistics.median(baseline[0])
                print(f"{f'  {ratio:.2f}x the baseline':52}{describe(*baseline)}")

    def start_up(self):
        def milliseconds(env):
            started = time.perf_counter()
            os.waitpid(os.posix_spawn(program, [program], env), 0)
            return (time.perf_counter() - started) * 1e3

        program = shutil.which("true")
        added = statistics.median(milliseconds(self.shim) - milliseconds({}) for _ in range(1000))
        print(f"{'no profiler, process start':52}{added:8.2f} ms")

    def launches(self):
        tool, step = self.empty_tool, self.map(STEP)
        cases = {
            "no profiler, looked-up function": (step, "launch", STEP, 1),
            "no profiler, linked function": (step, "linked", STEP, 1),
            "empty tool, 168 sites": (tool | step, "launch", STEP, 1),
            "empty tool, 168 sites, linked function": (tool | step, "linked", STEP, 1),
            "empty tool, 168 sites, each of 8 threads": (tool | step, "launch", STEP, 8),
            "empty tool, 168 sites of a map of 100,000": (tool | self.map(STEP, LARGE), "launch", STEP, 1),
            "empty tool, all 100,000 sites in turn": (tool | self.map(LARGE), "launch", LARGE, 1),
            "the same after a skipped launch": (tool | self.map(LARGE), "skip", LARGE),
            "empty tool, 1,000 programs that share 168 sites": (
                tool | self.map_of_alike_programs(1000),
                "launch",
                STEP,
                1,
            ),
        }
        self.in_turns(cases, lambda added: f"{spread(added)} ns a launch")

    def callers(self):
        env = self.empty_tool | {"KERNMARK_GRANULARITY": "buffer"}
        cases = {f"30 frames deep, callers {on}": (env | {"KERNMARK_CALLERS": on}, "deep", 30) for on in ("off", "on")}
        self.in_turns(cases, lambda added: f"{spread(added)} ns a launch")

    def loading(self):
        maps = {
            "loading 100,000 sites": self.map(LARGE),
            "loading 100,000 sites, no two with the same kernel": self.map_of_distinct_kernels(LARGE),
            "loading 1,000,000 sites": self.map(HUGE),
        }
        cases = {name: (self.empty_tool | file, "load") for name, file in maps.items()}
        self.in_turns(cases, lambda milliseconds, mebibytes: f"{spread(milliseconds)} ms, {max(mebibytes):.0f} MiB")

    def live_maps(self):
        cases = {f"{count:,} live maps": (self.empty_tool, count) for count in (1000, 8000)}
        program = [sys.executable, ROOT / "tests/bench/live_maps.py"]
        self.in_turns(cases, lambda each: f"{spread(each)} us a map", program)

    def under_nsys(self):
        if not (shutil.which("nsys") and shutil.which("nvidia-smi")):
            print(f"{'under nsys':52} skipped: it needs a GPU, and nsys on PATH")
            return
        nsys = [*NSYS_PROFILE, "-o", self.folder / "trace"]
        command = [*nsys, "--force-overwrite=true", self.program, "by_hand", STEP]
        rounds = [[self.figures(self.map(STEP) | shim, *command) for shim in self.shims] for _ in range(self.rounds)]
        for name, runs in zip(["under nsys", "  the baseline"], zip(*rounds, strict=True), strict=False):
            ratios = sorted(by_shim / by_hand for by_hand, by_shim in runs)
            ratio = f"{statistics.median(ratios):.3f}x ({ratios[0]:.3f} to {ratios[-1]:.3f})"
            print(f"{name:52}{spread([by_shim for _, by_shim in runs])} us a launch, {ratio} the ranges by hand")


def main():
    parts = ["start_up", "launches", "callers", "loading", "live_maps", "under_nsys"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--baseline", type=Path, help="the build folder of another commit, to run in turns")
    parser.add_argument("--rounds", type=int, default=5, help="processes for each case")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build.resolve(), options.baseline, Path(folder), options.rounds)
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
