"""IREE: unordered kernels from a .vmfb, and programs from the `stream` phase of the compiler's dumps."""

from __future__ import annotations

from pathlib import Path

from kernmark.emitters.files import map_files
from kernmark.emitters.iree.stream import read_stream_phase
from kernmark.emitters.iree.vmfb import read_vmfb
from kernmark.maps import Map


def read(inputs: list[Path]) -> Map:
    result = map_files(
        inputs,
        ["*.vmfb", "*.stream.mlir"],
        _add,
        "no dispatches were found. Name a .vmfb for CUDA, or the folder from --dump-compilation-phases-to",
    )
    # What a dump says of a kernel takes the place of what the .vmfb does.
    placed = {site.kernel for program in result.programs for site in program.sites}
    result.kernels = [site for site in result.kernels if site.kernel not in placed]
    return result


def _add(result: Map, file: Path, _was_named: bool) -> None:
    if file.suffix == ".mlir":
        result.programs += read_stream_phase(file)
    else:
        result.kernels += read_vmfb(file)
