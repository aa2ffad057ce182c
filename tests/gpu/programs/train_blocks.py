"""An ordinary training script with twelve equal blocks. It knows nothing of kernmark."""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        return x + self.mlp(self.norm(x))


torch.manual_seed(0)
model = nn.Sequential(*(Block(512) for _ in range(12))).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
compiled = torch.compile(model)
batch = torch.randn(2048, 512, device="cuda")
for _ in range(6):
    optimizer.zero_grad()
    loss = compiled(batch).square().mean()
    loss.backward()
    optimizer.step()
    print("result", loss.item().hex())
