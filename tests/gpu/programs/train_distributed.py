"""Trains twelve equal blocks under DistributedDataParallel, with equal buckets. It knows nothing of kernmark."""

import torch
import torch.distributed as dist
from torch import nn

WIDTH = 1024


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x):
        return self.down(self.up(x).sin())


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Block() for _ in range(12))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


torch.manual_seed(0)
torch.cuda.set_device(0)
dist.init_process_group("nccl")
# Each weight takes 4 MiB, so a bucket holds two blocks.
model = torch.compile(nn.parallel.DistributedDataParallel(Stack().cuda(), bucket_cap_mb=16))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(512, WIDTH, device="cuda", requires_grad=True)
for _ in range(4):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    dist.all_reduce(loss.detach())
print("result", loss.item().hex())
dist.destroy_process_group()
