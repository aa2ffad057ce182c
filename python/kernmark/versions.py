"""The releases of each compiler that kernmark is tested with. docs/guides/installing.md says how each was tested."""

from __future__ import annotations

import re
from typing import NamedTuple

Release = tuple[int, int]


class Tested(NamedTuple):
    name: str
    package: str
    oldest: Release
    newest: Release

    def doubt_about(self, version: str) -> str | None:
        """None for a version in the tested range."""
        release = tuple(map(int, re.findall(r"\d+", version)[:2]))
        oldest, newest = (".".join(map(str, limit)) for limit in (self.oldest, self.newest))
        if release < self.oldest:
            return f"older than {oldest}, the oldest tested; upgrade it if labels are missing"
        if release > self.newest:
            return f"newer than {newest}, the newest tested; upgrade kernmark if labels are missing"
        return None


#: By the name of the compiler's emitter.
TESTED = {
    "inductor": Tested("PyTorch", "torch", (2, 8), (2, 16)),
    "triton": Tested("Triton", "triton", (3, 4), (3, 9)),
    "xla": Tested("JAX", "jax", (0, 11), (0, 12)),
    "iree": Tested("IREE", "iree-base-compiler", (3, 14), (3, 14)),
    "dace": Tested("DaCe", "dace", (1, 0), (2, 0)),
    "vllm": Tested("vLLM", "vllm", (0, 26), (0, 36)),
    "sglang": Tested("SGLang", "sglang", (0, 5), (0, 5)),
}
