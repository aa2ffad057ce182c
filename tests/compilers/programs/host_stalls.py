"""host_stalls.py CASE: a training loop in which the host does one thing besides. A comment names that line."""

import gc
import io
import sys
import time

import torch
from torch import nn

CASE = sys.argv[1]
model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
batch, history = torch.ones(8, 64, device="cuda"), {number: [0.5] * 100 for number in range(5000)}


@torch.compile(dynamic=False)
def scaled(x):
    return x * 2


for step in range(24):
    loss = model(batch).sum()
    if CASE == "sleep":
        time.sleep(0.03)  # sleep
    loss.backward()
    optimizer.step()
    if CASE in ("save", "compile"):
        # Beside steps of a millisecond, any hiccup of the machine would be a stall too.
        time.sleep(0.02)
    if CASE == "save" and step == 15:
        torch.save(history | {"many": [dict(history) for _ in range(200)]}, io.BytesIO())  # save
    if CASE == "collect":
        gc.collect()  # collect
    if CASE == "empty_cache":
        blocks = [torch.empty(30 << 20, dtype=torch.uint8, device="cuda") for _ in range(8)]
        del blocks
        torch.cuda.empty_cache()  # empty_cache
    if CASE == "plan":
        heads = torch.ones(2, 4, 100 + step, 64, device="cuda", dtype=torch.bfloat16)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.CUDNN_ATTENTION):
            nn.functional.scaled_dot_product_attention(heads, heads, heads)  # plan
    if CASE == "compile":
        scaled(batch[: 4 if step < 15 else 6])  # compile
