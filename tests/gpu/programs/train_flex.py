"""Trains three layers of flex attention. It knows nothing of kernmark."""

import torch
from torch import nn
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

mask = create_block_mask(lambda batch, head, query, key: query >= key, None, None, 256, 256)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(256, 768), nn.Linear(256, 256)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, 4, 64)).permute(2, 0, 3, 1, 4)
        return self.out(flex_attention(q, k, v, block_mask=mask).transpose(1, 2).flatten(2))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.ModuleDict({"attention": Attention()}) for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = x + layer["attention"](x)
        return x


torch.manual_seed(0)
model = torch.compile(Model().cuda().bfloat16())
batch = torch.randn(4, 256, 256, device="cuda", dtype=torch.bfloat16)
for _ in range(4):
    loss = model(batch).float().square().mean()
    loss.backward()
print("result", f"{loss.item():.2f}")
