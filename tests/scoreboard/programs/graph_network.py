"""A graph convolution network that passes one message along each edge, as PyG does by default."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
NODES, EDGES, WIDTH = 100_000, 4_000_000, 128


class Convolution(nn.Linear):
    def forward(self, x):
        x = super().forward(x)
        if "sparse" in FLAGS:
            return (adjacency @ x).relu()
        messages = x.index_select(0, sources) * weights[:, None]
        return torch.zeros_like(x).scatter_add_(0, targets[:, None].expand_as(messages), messages).relu()


with torch.device("cuda"):
    model = nn.Sequential(*(Convolution(WIDTH, WIDTH) for _ in range(3)), nn.Linear(WIDTH, 40))
    features, labels = torch.randn(NODES, WIDTH), torch.randint(40, (NODES,))
    sources, targets = edges = torch.randint(NODES, (2, EDGES))
    weights = torch.rand(EDGES) / 20
if "sparse" in FLAGS:
    adjacency = torch.sparse_coo_tensor(edges.flip(0), weights, (NODES, NODES)).to_sparse_csr()
if "compile" in FLAGS:
    model.compile()
optimizer = torch.optim.Adam(model.parameters())
for _ in Stopwatch(torch.cuda.synchronize).iterations(24):
    optimizer.zero_grad()
    F.cross_entropy(model(features), labels).backward()
    optimizer.step()
