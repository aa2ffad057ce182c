"""Writes an AOTInductor package whose layers have distinct widths."""

import sys

import torch
from torch import nn

layers = [nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU()) for width in (64, 128)]
with torch.no_grad():
    exported = torch.export.export(nn.Sequential(*layers).cuda(), (torch.ones(32, 64, device="cuda"),))
    torch._inductor.aoti_compile_and_package(exported, package_path=sys.argv[1])
