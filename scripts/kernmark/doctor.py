"""The compilers' part of `kernmark doctor`."""

from __future__ import annotations

import re
from importlib import metadata

#: By name: the package, and the oldest version that the emitter was tested with.
_PACKAGES = {
    "PyTorch": ("torch", (2, 11)),
    "Triton": ("triton", (3, 6)),
    "JAX": ("jax", (0, 11)),
    "IREE": ("iree-base-compiler", (3, 14)),
    "DaCe": ("dace", (1, 0)),
}


def print_compilers() -> None:
    for name, (package, oldest) in _PACKAGES.items():
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            print(f"{'missing':9}{name:10}Only needed to profile it: pip install {package}")
            continue
        is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest
        advice = (
            f". kernmark is tested from {'.'.join(map(str, oldest))}; upgrade if labels are missing." if is_old else ""
        )
        print(f"{'found':9}{name:10}{version}{advice}")
