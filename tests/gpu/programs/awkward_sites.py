"""Empty grids, plain Triton with launch metadata, and scopes under graph capture."""

import gc

import torch
import triton
import triton.language as tl
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

import kernmark


def metadata(grid, kernel, arguments):
    return {"name": f"scale {arguments['n']}", "flops32": arguments["n"], "bytes": 8 * arguments["n"]}


@triton.jit(launch_metadata=metadata)
def scale(values, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + offsets, tl.load(values + offsets, offsets < n) * 2, offsets < n)


@torch.compile(fullgraph=True)
def positives(x):
    return x[x > 0].sin(), x.cos()


torch._dynamo.config.capture_dynamic_output_shape_ops = True
values = torch.ones(4096, device="cuda")
for sign in (1, -1, -1):
    positives(sign * values)
scale[(64,)](values, 4096, 64)
scale[(8,)](values, 1024, 128)

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph), kernmark.scope("captured"):
    scale[(8,)](values, 1024, 128)
for _ in range(3):
    graph.replay()

launchers = [
    result for found in gc.get_objects() if type(found) is CachingAutotuner for result in found.compile_results
]
print("result", values.sum().item(), {type(launcher).__name__ for launcher in launchers})
