"""IREE: unordered kernels from a .vmfb, and programs from the `stream` phase of the compiler's dumps."""

from __future__ import annotations

from pathlib import Path

from kernmark.emitters.files import files_in
from kernmark.emitters.iree.stream import read_stream_phase
from kernmark.emitters.iree.vmfb import read_vmfb
from kernmark.maps import InputError, Map


def read(inputs: list[Path]) -> Map:
    result = Map()
    for path in inputs:
        for file in files_in(path, "*.vmfb", "*.stream.mlir"):
            try:
                if file.suffix == ".mlir":
                    result.programs += read_stream_phase(file)
                else:
                    result.kernels += read_vmfb(file)
            except InputError as error:
                result.problems.append(str(error))
    # What a dump says of a kernel takes the place of what the .vmfb does.
    placed = {site.kernel for program in result.programs for site in program.sites}
    result.kernels = [site for site in result.kernels if site.kernel not in placed]
    return result.or_complain(
        inputs, "no dispatches were found. Name a .vmfb for CUDA, or the folder from --dump-compilation-phases-to"
    )
