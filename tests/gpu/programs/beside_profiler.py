"""Launches three sines under another user of CUPTI, which starts before CUDA or after it."""

import json
import sys

import torch

profiler, order, folder = sys.argv[1:]
if order == "after":
    torch.ones(8, device="cuda").cos().sum().item()


def work():
    values = torch.ones(8, device="cuda")
    for _ in range(3):
        values.sin()
    torch.cuda.synchronize()


def sines_in(frame):
    own = frame["metrics"].get("count", 0) if "sin_kernel" in frame["frame"]["name"] else 0
    return own + sum(map(sines_in, frame["children"]))


if profiler == "torch":
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    print("result", sum("sin_kernel" in event.name and event.device_time > 0 for event in profile.events()))
else:
    import triton.profiler as proton

    proton.start(f"{folder}/proton")
    work()
    proton.finalize()
    with open(f"{folder}/proton.hatchet") as file:
        print("result", sines_in(json.load(file)[0]))
