"""PyTorch Inductor: maps from the wrappers in its cache."""

from __future__ import annotations

from pathlib import Path

from kernmark.emitters.files import files_in, read_text
from kernmark.emitters.inductor.wrapper import Wrapper, is_wrapper
from kernmark.maps import InputError, Map


def read(inputs: list[Path]) -> Map:
    result = Map()
    for path in inputs:
        for file in files_in(path, "*.py"):
            text = read_text(file)
            if path.is_dir() and not is_wrapper(text):
                continue
            try:
                program = Wrapper(text, file).program()
            except InputError as error:
                result.problems.append(str(error))
                continue
            if program.sites and all(program.name != known.name for known in result.programs):
                result.programs.append(program)
    if result.is_empty() and not result.problems:
        raise InputError(
            f"{', '.join(map(str, inputs))}: no Inductor wrapper with GPU launches was found. "
            "Run the program once on a GPU, then name its cache: "
            "$TORCHINDUCTOR_CACHE_DIR, or else /tmp/torchinductor_$USER"
        )
    return result
