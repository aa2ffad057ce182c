"""What labels cost on a CPU-bound, compiled training step under nsys, beside PyTorch's own annotations. Needs a GPU."""

import sys

from common import NSYS_PROFILE
from turns import compare, parse_options, take_turns

BASELINE = "nsys alone"
VARIANTS = [BASELINE, "kernmark phase", "kernmark buffer", "annotate_training", "emit_nvtx"]


def work(variant, address):
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.LayerNorm(128)
            self.mlp = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))

        def forward(self, x):
            return x + self.mlp(self.norm(x))

    torch._inductor.config.annotate_training = variant == "annotate_training"
    model = nn.Sequential(*(Block() for _ in range(12))).cuda()
    compiled, batch = torch.compile(model), torch.randn(32, 128, device="cuda")

    def step():
        model.zero_grad()
        compiled(batch).sum().backward()
        torch.cuda.synchronize()

    def around_turn():
        return torch.autograd.profiler.emit_nvtx(enabled=variant == "emit_nvtx")

    take_turns(variant, address, {"training": step}, around_turn, warm_up=20)


def main():
    options = parse_options(__doc__, rounds=20, processes=5, steps=10)
    if options.worker:
        return work(*options.worker)

    def prefix_for(variant, output):
        if not variant.startswith("kernmark"):
            return [*NSYS_PROFILE, "-o", output]
        granularity = f"KERNMARK_GRANULARITY={variant.split()[1]}"
        return ["env", granularity, options.build / "kernmark", "run", "-o", output, "--"]

    return compare(dict.fromkeys(VARIANTS, BASELINE), prefix_for, options)


if __name__ == "__main__":
    sys.exit(main())
