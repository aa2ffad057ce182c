"""Which module launched each kernel, from PyTorch's own profiler and hooks. No code of kernmark's has a part in it."""

import json
from collections import Counter

NODE = "autograd::engine::evaluate_function: "


def kernels_by_module(file):
    """Counts by pass and module path. Kernels outside the model's submodules are left out."""
    events = json.loads(file.read_text())

    def around(event):
        while event:
            yield event
            event = None if event["parent"] is None else events[event["parent"]]

    def innermost(event, prefix):
        return next((each for each in around(event) if each["name"].startswith(prefix)), None)

    def module_of(event):
        found = innermost(event, "module:")
        return found["name"].removeprefix("module:") if found else ""

    # Ops carry the number that the next node will get, so the last one with a number has made that node.
    forward = sorted((each for each in events if not innermost(each, NODE)), key=lambda each: each["start"])
    makers = {event["sequence"]: module_of(event) for event in forward if event["sequence"] >= 0}
    counts = Counter()
    # The profiler gives an op's kernels also to any event of CUDA's, such as a module load, whose id has the same number.
    for event in (each for each in events if "::" in each["name"]):
        node, module = innermost(event, NODE), module_of(event)
        place = ("forward", module)
        if node:
            place = ("recompute", module) if module else ("backward", makers.get(node["sequence"], ""))
        if place[1]:
            counts[place] += sum(not name.lower().startswith(("memcpy", "memset")) for name in event["kernels"])
    return +counts
