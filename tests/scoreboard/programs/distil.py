"""Self-distillation of a small transformer, whose teacher is a moving average of the student."""

import copy
import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
with torch.device("cuda"):
    layer = nn.TransformerEncoderLayer(384, 6, 1536, 0.0, "gelu", batch_first=True, norm_first=True)
    student = nn.TransformerEncoder(layer, 12, enable_nested_tensor=False).bfloat16()
teacher = copy.deepcopy(student).requires_grad_(False)
if "reduce-overhead" in FLAGS:
    student, teacher = (torch.compile(model, mode="reduce-overhead") for model in (student, teacher))
weights, averages = list(student.parameters()), list(teacher.parameters())
optimizer = torch.optim.AdamW(weights, lr=1e-4, fused=True)
for _ in Stopwatch(torch.cuda.synchronize).iterations(30):
    patches = torch.randn(64, 196, 384, device="cuda", dtype=torch.bfloat16)
    loss = F.mse_loss(student(patches), teacher(patches.flip(1)))
    optimizer.zero_grad()
    loss.backward()
    if "foreach" in FLAGS:
        nn.utils.clip_grad_norm_(weights, 3.0)
    else:
        for weight in weights:
            norm = weight.grad.norm()
            if norm > 3.0:
                weight.grad.mul_(3.0 / norm)
    optimizer.step()
    with torch.no_grad():
        if "foreach" in FLAGS:
            torch._foreach_lerp_(averages, weights, 0.004)
        else:
            for average, weight in zip(averages, weights, strict=True):
                average.mul_(0.996).add_(0.004 * weight)
