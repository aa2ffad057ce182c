"""What the benchmarks share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# With the flags of `kernmark run`, so that peers are measured alike.
NSYS_PROFILE = ["nsys", "profile", "--trace=cuda,nvtx", "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none"]
