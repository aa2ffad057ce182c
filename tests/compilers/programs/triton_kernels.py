"""Launches two specialisations of a plain Triton kernel. It knows nothing of kernmark."""

import torch
import triton
import triton.language as tl


def metadata(grid, kernel, arguments):
    return {"name": f"doubling {arguments['count']}", "flops32": arguments["count"]}


@triton.jit(launch_metadata=metadata)
def double(values, count, block: tl.constexpr):
    offsets = tl.arange(0, block)
    tl.store(values + offsets, tl.load(values + offsets, offsets < count) * 2, offsets < count)


double[(1,)](torch.empty(64, device="cuda"), 50, 64)
double[(1,)](torch.empty(128, device="cuda", dtype=torch.half), 100, 128)
print("finished")
