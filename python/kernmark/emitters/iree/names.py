"""IREE's kernels are called `<function>_dispatch_<n>_<summary>`."""

from __future__ import annotations

import re

INITIALIZERS = "initializers"
INITIALIZE = "initialize"


def summary_of(kernel: str) -> str:
    return re.sub(r"^.*?_dispatch_\d+_", "", kernel)


def is_initializer(kernel: str) -> bool:
    return kernel.startswith("_initializer_")
