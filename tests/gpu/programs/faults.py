"""faults.py CASE: a GPU-bound training loop, healthy or with one fault. A comment names each fault's line."""

import sys
import time

import torch
from stopwatch import Stopwatch
from torch import nn

CASE = sys.argv[1]
WIDTH, ROWS = 4096, 8192


class Layer(nn.Linear):
    def forward(self, x):
        return super().forward(x).relu()


class Slow(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            time.sleep(0.012)
            yield 0


@torch.compile(dynamic=False)
def norm(x):
    return x.sin() + 1


model = nn.Sequential(*(Layer(WIDTH, WIDTH, bias=False, device="cuda", dtype=torch.bfloat16) for _ in range(4)))
called = torch.compile(model) if CASE == "compiled" else model
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6, fused=True)
batch = torch.randn(ROWS, WIDTH, device="cuda", dtype=torch.bfloat16)
on_host, loader = torch.ones(8 << 20), iter(torch.utils.data.DataLoader(Slow()))
floats, head = batch.float(), batch.new_ones(WIDTH, 10001)


def plant(loss, number):
    if CASE == "item":
        loss.item()  # item
    if CASE == "synchronize":
        torch.cuda.synchronize()  # synchronize
    # The GPU's queue hides this much work on the host, unless the host has waited for it.
    time.sleep(0.001)
    for _ in range(1500 * (CASE == "op_loop")):
        loss = loss + 1  # op_loop
    if CASE == "input":
        next(loader)  # input
    if CASE == "pageable_copy":
        on_host.cuda()  # pageable_copy
    if CASE == "recompile":
        norm(batch[: 64 if number < 30 else 96])  # recompile
    if CASE == "float32":
        floats @ floats[:WIDTH]  # float32
    if CASE == "unaligned":
        batch @ head  # unaligned


def step(number):
    loss = called(batch).mean()
    loss.backward()
    plant(loss.detach(), number)
    optimizer.step()
    optimizer.zero_grad()


for number in Stopwatch(torch.cuda.synchronize, warm_up=10).iterations(60):
    step(number)
