"""GPT-2 small as people first write it: float32, hand-written attention, the default AdamW."""

import math
import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
BATCH, LENGTH, WIDTH, HEADS = 8, 1024, 768, 12
VOCAB = 50304 if "pad-vocab" in FLAGS else 50257
WAITS = not FLAGS & {"no-sync", "graph"}


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.c_attn, self.c_proj = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.register_buffer("mask", torch.ones(LENGTH, LENGTH).tril())

    def forward(self, x):
        q, k, v = (t.unflatten(-1, (HEADS, -1)).transpose(1, 2) for t in self.c_attn(x).split(WIDTH, dim=2))
        if "sdpa" in FLAGS:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = torch.matmul(q, k.mT) * (WIDTH // HEADS) ** -0.5
            scores = scores.masked_fill(self.mask == 0, -math.inf)
            y = torch.matmul(scores.softmax(-1), v)
        return self.c_proj(y.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_1, self.attn, self.ln_2 = nn.LayerNorm(WIDTH), Attention(), nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        x = x + self.attn(self.ln_1(x))
        return x + self.mlp(self.ln_2(x))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.wte, self.wpe = nn.Embedding(VOCAB, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.h = nn.Sequential(*(Block() for _ in range(12)))
        self.ln_f, self.lm_head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCAB, bias=False)
        self.wte.weight = self.lm_head.weight

    def forward(self, tokens, targets):
        logits = self.lm_head(self.ln_f(self.h(self.wte(tokens) + self.wpe.weight)))
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())


def train_step():
    rows = torch.randint(50257, (BATCH, LENGTH + 1), device="cpu" if WAITS else "cuda").cuda()
    with torch.autocast("cuda", torch.bfloat16, enabled="amp" in FLAGS):
        loss = model(rows[:, :-1], rows[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.item() if WAITS else loss.detach()


with torch.device("cuda"):
    model = GPT()
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, capturable="graph" in FLAGS, fused="fused" in FLAGS or None)
if FLAGS & {"compile", "reduce-overhead"}:
    model.compile(mode="reduce-overhead" if "reduce-overhead" in FLAGS else None)
step = train_step
if "graph" in FLAGS:
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        train_step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train_step()
    step = graph.replay
for _ in Stopwatch(torch.cuda.synchronize).iterations(16):
    step()
