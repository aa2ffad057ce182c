"""Steps with one fault each, and look-alikes. The argument names one."""

import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WIDTH = 64


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(12))

    def forward(self, x):
        out, weights = torch.zeros_like(x), x.sigmoid()
        for rows, expert in zip(torch.arange(len(x), device="cuda").chunk(12), self.experts, strict=True):
            out.index_add_(0, rows, expert(x[rows]) * weights[rows, rows % 2, None])  # experts
        return out


class Recurrent(nn.Linear):
    def forward(self, x):
        for _ in range(24):
            x = super().forward(x).tanh()
        return x


class Attention(nn.Linear):
    def forward(self, x):
        q = super().forward(x).view(2, 2, -1, WIDTH)
        return ((q @ q.mT / 8).softmax(-1) @ q).view_as(x)  # attention


class Router(nn.Linear):
    def forward(self, x):
        return F.linear(super().forward(x).softmax(-1), self.weight)


class Checkpointed(nn.Linear):
    def forward(self, x):
        return checkpoint(self.twice, x, use_reentrant=False)

    def twice(self, x):
        return F.linear(F.linear(x, self.weight).tanh(), self.weight).tanh()  # checkpointing


def train(case):
    layer = {"recurrent": Recurrent, "attention": Attention, "router": Router, "checkpointing": Checkpointed}
    layers = [Experts()] if case == "experts" else [layer.get(case, nn.Linear)(WIDTH, WIDTH) for _ in range(12)]
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), *layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    weights = [weight.detach() for weight in model.parameters()]
    averages = [weight.clone() for weight in weights]
    batch = torch.ones(48, WIDTH, device="cuda")
    for _ in range(24):
        for x in batch.chunk(6 if case == "micro-batches" else 1):
            model(x).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        for average, weight in zip(averages, weights, strict=True) if case == "averages" else ():
            average.mul_(0.9).add_(0.1 * weight)  # averages


train(sys.argv[1])
