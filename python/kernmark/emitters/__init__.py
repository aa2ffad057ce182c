"""One module per compiler, each an `Emitter`."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Protocol, cast

from kernmark.maps import Map

COMPILERS = ("inductor", "triton", "xla", "iree", "dace")


class Emitter(Protocol):
    def read(self, inputs: list[Path]) -> Map:
        """Maps the compiler's files or folders without running them. Raises InputError if none is usable."""


def load_emitter(compiler: str) -> Emitter:
    return cast(Emitter, importlib.import_module(f"kernmark.emitters.{compiler}"))
