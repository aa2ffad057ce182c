"""A compiled text classifier, with a check for NaN in each block, and batches of many lengths."""

import random
import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
WIDTH, VOCAB, LONGEST = 512, 30522, 128
random.seed(0)
torch.backends.cuda.enable_cudnn_sdp("no-cudnn-attention" not in FLAGS)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.proj = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(self.ln_1(x)).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.proj(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        if "no-check" not in FLAGS and torch.isnan(x).any():
            raise FloatingPointError("NaN after attention")
        return x + self.down(F.gelu(self.up(self.ln_2(x))))


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(VOCAB, WIDTH), nn.Linear(WIDTH, 8)
        self.blocks = nn.Sequential(*(Block() for _ in range(4)))

    def forward(self, tokens):
        return self.head(self.blocks(self.embed(tokens))[:, -1])


with torch.device("cuda"):
    model = Classifier()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
model.compile(mode="reduce-overhead" if "reduce-overhead" in FLAGS else None)
for _ in Stopwatch(torch.cuda.synchronize, warm_up=6).iterations(36, compiling=3):
    length = LONGEST if "pad" in FLAGS else random.randint(LONGEST // 2, LONGEST)
    tokens = torch.randint(VOCAB, (32, length), device="cuda")
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = F.cross_entropy(model(tokens), tokens[:, 0] % 8)
    loss.backward()
    optimizer.step()
