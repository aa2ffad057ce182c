"""Many scopes in one CUDA graph, replayed in periods. It prints its own times as JSON."""

import argparse
import contextlib
import itertools
import json
import resource
import time

import torch
import triton
import triton.language as tl


def describe(grid, kernel, arguments):
    return {"name": f"add_one {arguments['n']}", "flops": arguments["n"]}


@triton.jit(launch_metadata=describe)
def add_one(values, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + offsets, tl.load(values + offsets, offsets < n) + 1, offsets < n)


class Unprofiled:
    def scope(self, name):
        return contextlib.nullcontext()

    def cut(self):
        pass

    def finish(self):
        pass


class Kernmark(Unprofiled):
    def __init__(self):
        import kernmark

        self.scope, self.cut = kernmark.scope, kernmark.next_period


class Nvtx(Unprofiled):
    scope = staticmethod(torch.cuda.nvtx.range)


class TorchProfiler(Unprofiled):
    """It writes a trace for each period."""

    scope = staticmethod(torch.profiler.record_function)

    def __init__(self, output):
        periods = itertools.count()
        profile = torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=0, warmup=0, active=1),
            on_trace_ready=lambda ended: ended.export_chrome_trace(f"{output}-{next(periods)}.json"),
        )
        self.cut, self.finish = profile.step, profile.stop
        profile.start()


class Proton(Unprofiled):
    """Where Proton has no phases to advance, a period ends with its flush alone."""

    def __init__(self, output, hook):
        import triton.profiler as proton

        self.proton, self.scope, self.finish = proton, proton.scope, proton.finalize
        self.session = proton.start(output, hook=hook)

    def cut(self):
        if advance := getattr(getattr(self.proton, "data", None), "advance_phase", None):
            advance(self.session)
        else:
            self.proton.deactivate(self.session)
            self.proton.activate(self.session)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiler", choices=["none", "kernmark", "nvtx", "torch", "proton", "proton-hook"])
    parser.add_argument("--output", default="profile", help="for Proton and torch.profiler")
    for name, default in {"scopes": 5000, "size": 64, "every": 10, "replays": 100, "period": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    def work(index):
        left, right = (torch.randn(options.size, options.size, device="cuda") for _ in range(2))
        result = torch.relu(left @ right)
        if index % options.every == 0:
            add_one[(triton.cdiv(result.numel(), 1024),)](result, result.numel(), 1024)

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        work(0)
    torch.cuda.synchronize()

    times = {"started": time.time(), "cuts": 0}
    if options.profiler.startswith("proton"):
        profiler = Proton(options.output, "triton" if options.profiler == "proton-hook" else None)
    elif options.profiler == "torch":
        profiler = TorchProfiler(options.output)
    else:
        profiler = {"none": Unprofiled, "kernmark": Kernmark, "nvtx": Nvtx}[options.profiler]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        for index in range(options.scopes):
            with profiler.scope(f"scope{index}"):
                work(index)
    times["captured"], cpu_before = time.time(), time.process_time()
    for replay in range(1, options.replays + 1):
        graph.replay()
        if replay % options.period == 0 or replay == options.replays:
            torch.cuda.synchronize()
            before_cut = time.time()
            profiler.cut()
            times["cuts"] += time.time() - before_cut
    times["replayed"], times["replay_cpu"] = time.time(), time.process_time() - cpu_before
    profiler.finish()
    print("result", json.dumps(times | {"peak_kib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}), flush=True)


if __name__ == "__main__":
    main()
