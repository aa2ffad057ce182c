"""fills_memory.py CASE [fixed]: ordinary ways to fill a GPU. It knows nothing of kernmark, and prints PyTorch's own figures.

Those that run out are sized by the device, and `fixed` follows the advice that they should get.
"""

import collections
import json
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import checkpoint

CASE, IS_FIXED = sys.argv[1], "fixed" in sys.argv
WIDTH = 256
TOTAL = torch.cuda.mem_get_info()[1]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        wide = self.up(x)  # up
        return x + self.down(torch.tanh(wide))  # tanh


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Block() for _ in range(6))
        # Its name must not decide its kind.
        self.register_buffer("grad_weight", torch.zeros(1000))

    def forward(self, x):
        for layer in self.layers:
            is_checkpointed = CASE in ("checkpointed", "reentrant")
            x = checkpoint(layer, x, use_reentrant=CASE == "reentrant") if is_checkpointed else layer(x)
        return x


def size_of(tensors):
    local = (each.to_local() if hasattr(each, "to_local") else each for each in tensors)
    return sum(each.nbytes for each in local if each.is_cuda)


def rows_for(share):
    """So many that one forward pass keeps that share of the device."""
    return int(share * TOTAL / (6 * 5 * WIDTH * 4))


def train(steps=4, rows=lambda step: 2048, keep=lambda output: None, micro_batches=1):
    model = Net().cuda()  # load
    if CASE == "fsdp":
        dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
        for module in (*model.layers, model):
            fully_shard(module)
    optimizer = torch.optim.AdamW(model.parameters(), capturable=CASE == "captured")
    call = torch.compile(model) if CASE == "compiled" else model
    sizes = {}

    def step(number):
        for _ in range(micro_batches):
            output = call(torch.ones(rows(number), WIDTH, device="cuda", requires_grad=CASE == "reentrant"))
            output.square().mean().backward()
        keep(output)
        sizes["gradients"] = size_of(each.grad for each in model.parameters())
        if CASE == "by_hand":
            with torch.no_grad():
                for each in model.parameters():
                    each -= 0.1 * each.grad
        else:
            optimizer.step()
        model.zero_grad()

    for number in range(steps):
        step(number)
    if CASE == "captured":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            step(0)
        graph.replay()
    sizes["optimizer"] = size_of(tensor for state in optimizer.state.values() for tensor in state.values())
    return sizes | {"parameters": size_of(model.parameters())}


def evaluate(calls, share):
    model, outputs = Net().cuda(), []
    for _ in range(calls):
        output = model(torch.ones(rows_for(share), WIDTH, device="cuda"))
        outputs.append(output.detach().cpu() if IS_FIXED else output)
    return {"parameters": size_of(model.parameters())}


class Choice(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.experts = Net(), nn.ModuleList(nn.Linear(WIDTH, width) for width in (WIDTH, 1000 * WIDTH))

    def forward(self, x, expert):
        return self.experts[expert](self.stem(x))


@torch.no_grad()
def route():
    model, x = Choice().cuda(), torch.ones(64, WIDTH, device="cuda")
    for _ in range(200):
        model(x, 0)
    kept = model(x, 1)
    return {"size": kept.nbytes}


def fragment():
    def bytes_on_gpu(share):
        return torch.empty(int(share * TOTAL), dtype=torch.uint8, device="cuda")  # bytes

    bytes_on_gpu(0.8)
    kept = [bytes_on_gpu(0.099) for _ in range(8)]
    del kept[::2]
    bytes_on_gpu(0.4)
    return {}


def survive():
    try:
        torch.empty(2 * TOTAL, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        if CASE == "gives_up":
            sys.exit(1)
    if CASE == "other_error":
        raise ValueError("no fault of the memory's")
    return train()


def many():
    kept = [torch.empty(1, device="cuda") for _ in range(1_000_000)]  # many
    return {"count": len(kept)}


history, recent = [], collections.deque(maxlen=8)
CASES = {
    "accumulating": lambda: train(micro_batches=3, rows=lambda step: 64),
    "by_hand": lambda: train(rows=lambda step: 8),
    "late_peak": lambda: train(60, lambda step: 4096 if step == 55 else 64),
    "early_peak": lambda: train(3, lambda step: 4096 if step == 1 else 64),
    "long": lambda: train(200),
    "leak": lambda: train(12, keep=lambda output: history.append(output.detach() * 2)),  # leak
    "bounded": lambda: train(30, keep=lambda output: recent.append(output.detach() * 2)),
    "losses": lambda: train(30, keep=lambda output: history.append(output.detach().mean())),
    "lengths": lambda: train(12, lambda step: 200 * (step + 1)),
    "large_batch": lambda: train(2, lambda step: rows_for(0.55 if IS_FIXED else 1.1), micro_batches=1 + IS_FIXED),
    "half_of_the_gpu": lambda: train(2, lambda step: rows_for(0.5)),
    "kept_graphs": lambda: evaluate(30, 0.08),
    "fragmentation": fragment,
    **dict.fromkeys(("survives", "gives_up", "other_error"), survive),
    "many": many,
    "another_expert": route,
}
figures = CASES.get(CASE, train)()
statistics = torch.cuda.memory_stats()
figures |= {"peak": statistics["requested_bytes.all.peak"], "reserved": statistics["reserved_bytes.all.peak"]}
print("result", json.dumps(figures))
