"""A small mixture of experts, with Mixtral's Python loop over the experts."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
WIDTH, HIDDEN, VOCAB, EXPERTS, TOP = 512, 1024, 8192, 16, 2


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.router = nn.Linear(WIDTH, EXPERTS, bias=False)
        if "grouped" in FLAGS:
            self.up = nn.Parameter(torch.randn(EXPERTS, WIDTH, HIDDEN) * 0.025)
            self.down = nn.Parameter(torch.randn(EXPERTS, HIDDEN, WIDTH) * 0.018)
        else:
            self.experts = nn.ModuleList(
                nn.Sequential(nn.Linear(WIDTH, HIDDEN, bias=False), nn.GELU(), nn.Linear(HIDDEN, WIDTH, bias=False))
                for _ in range(EXPERTS)
            )

    def forward(self, x):
        tokens = x.flatten(0, 1)
        weights, chosen = self.router(tokens).softmax(-1).topk(TOP)
        out = torch.zeros_like(tokens)
        if "grouped" not in FLAGS:
            for number, expert in enumerate(self.experts):
                rows, slot = torch.where(chosen == number)
                out.index_add_(0, rows, (expert(tokens[rows]) * weights[rows, slot, None]).float())
            return out.view_as(x)
        numbers, order = chosen.flatten().sort()
        ends = torch.searchsorted(numbers, torch.arange(EXPERTS, device=x.device), right=True, out_int32=True)
        hidden = F.gelu(F.grouped_mm(tokens[order // TOP].bfloat16(), self.up.bfloat16(), offs=ends))
        y = F.grouped_mm(hidden, self.down.bfloat16(), offs=ends)
        return out.index_add_(0, order // TOP, (y * weights.flatten()[order, None]).float()).view_as(x)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.proj, self.moe = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH), Experts()

    def forward(self, x):
        q, k, v = self.qkv(self.ln_1(x)).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.proj(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.moe(self.ln_2(x))


with torch.device("cuda"):
    model = nn.Sequential(nn.Embedding(VOCAB, WIDTH), *(Block() for _ in range(6)), nn.Linear(WIDTH, VOCAB))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused="fused" in FLAGS or None)
for _ in Stopwatch(torch.cuda.synchronize).iterations(20):
    tokens = torch.randint(VOCAB, (16, 513), device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        loss = F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
