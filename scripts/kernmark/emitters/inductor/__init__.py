"""PyTorch Inductor: maps from the wrappers in its cache."""

from __future__ import annotations

from pathlib import Path

from kernmark.emitters.files import files_in, read_text
from kernmark.emitters.inductor.wrapper import Wrapper, is_wrapper
from kernmark.maps import InputError, Map


def read(inputs: list[Path]) -> Map:
    result = Map()
    texts_seen: set[str] = set()
    for path in inputs:
        for file in files_in(path, "*.py"):
            text = read_text(file)
            if text in texts_seen or (path.is_dir() and not is_wrapper(text)):
                continue
            texts_seen.add(text)
            try:
                program = Wrapper(text, file).program()
            except InputError as error:
                result.problems.append(str(error))
                continue
            if program.sites:
                result.programs.append(program)
    if result.is_empty() and not result.problems:
        raise InputError(
            f"{', '.join(map(str, inputs))}: no Inductor wrapper with GPU launches was found. "
            "Run the program once on a GPU, then name its cache: "
            "$TORCHINDUCTOR_CACHE_DIR, or else /tmp/torchinductor_$USER"
        )
    return result
