"""What labels cost on a CPU-bound training step under nsys, beside PyTorch's own annotations. Needs a GPU.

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

from common import NSYS_PROFILE, ROOT

BASELINE = "nsys alone"
VARIANTS = [BASELINE, "kernmark phase", "kernmark buffer", "annotate_training", "emit_nvtx"]


def work(variant, address):
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.LayerNorm(128)
            self.mlp = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))

        def forward(self, x):
            return x + self.mlp(self.norm(x))

    torch._inductor.config.annotate_training = variant == "annotate_training"
    model = nn.Sequential(*(Block() for _ in range(12))).cuda()
    compiled, batch = torch.compile(model), torch.randn(32, 128, device="cuda")

    def timed_step():
        model.zero_grad()
        started = time.perf_counter()
        compiled(batch).sum().backward()
        torch.cuda.synchronize()
        return time.perf_counter() - started

    for _ in range(20):
        timed_step()
    with Client(address) as driver:
        driver.send(variant)
        cores = driver.recv()
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)
        while steps := driver.recv():
            with torch.autograd.profiler.emit_nvtx(enabled=variant == "emit_nvtx"):
                driver.send(statistics.median(timed_step() for _ in range(steps)))


def start(variant, index, folder, options):
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/cache{index}"
    worker = [sys.executable, __file__, "--worker", variant, f"{folder}/socket"]
    if not variant.startswith("kernmark"):
        return subprocess.Popen([*NSYS_PROFILE, "-o", f"{folder}/{index}", *worker], stdout=subprocess.DEVNULL)
    command = [options.build / "kernmark", "run", "-o", f"{folder}/{index}", "--", *worker]
    return subprocess.Popen(
        command, env=os.environ | {"KERNMARK_GRANULARITY": variant.split()[1]}, stdout=subprocess.DEVNULL
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--processes", type=int, default=5, help="of each variant")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return work(*options.worker)

    jobs = VARIANTS * options.processes
    with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/socket", backlog=len(jobs)) as listener:
        processes = [start(variant, index, folder, options) for index, variant in enumerate(jobs)]
        workers = [(connection.recv(), connection, []) for connection in [listener.accept() for _ in jobs]]
        for _, connection, _ in workers:
            connection.send(sorted(os.sched_getaffinity(0))[-4::2])
        for _ in range(options.rounds):
            for _, connection, times in random.sample(workers, len(workers)):
                connection.send(options.steps)
                times.append(connection.recv())
        medians = {
            name: [statistics.median(times) for variant, _, times in workers if variant == name] for name in VARIANTS
        }
        baseline = statistics.mean(medians[BASELINE])
        for variant, times in medians.items():
            mean, spread = statistics.mean(times), f"{min(times) / baseline:.3f} to {max(times) / baseline:.3f}"
            print(f"{variant:20} {mean * 1e3:6.2f} ms  {mean / baseline:.3f}x  (its processes: {spread})", flush=True)
        for _, connection, _ in workers:
            connection.send(0)
        return max(process.wait() for process in processes)


if __name__ == "__main__":
    sys.exit(main())
