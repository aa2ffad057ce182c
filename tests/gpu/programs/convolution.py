"""A kernel, a cuDNN call and a kernel, three times."""

import torch
import triton
import triton.language as tl

CHANNELS, SIDE = 512, 16


@triton.jit
def fill(values):
    tl.store(values + tl.program_id(0), 1.0)


@triton.jit
def halve(values):
    place = values + tl.program_id(0)
    tl.store(place, tl.load(place) / 2)


weights = torch.full((8, CHANNELS, 2, 2), 0.25).cuda()
image = torch.empty(1, CHANNELS, SIDE, SIDE, device="cuda")
for _ in range(3):
    fill[(image.numel(),)](image)
    features = torch.nn.functional.conv2d(image, weights)
    halve[(features.numel(),)](features)
print(f"result {features[0, 0, 0, 0].item():g}")
