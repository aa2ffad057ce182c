"""PyTorch Inductor: maps from the wrappers in its cache, and from AOTInductor's packages."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from kernmark.emitters.files import map_files, read_dump, read_text
from kernmark.emitters.inductor.cpp_wrapper import read_cpp_wrapper, wrappers_in_package
from kernmark.emitters.inductor.wrapper import Wrapper, is_wrapper
from kernmark.maps import Map, Program


def read(inputs: list[Path]) -> Map:
    return map_files(
        inputs,
        ["*.py", "*.wrapper.cpp", "*.pt2"],
        _add,
        "no Inductor wrapper with GPU launches was found. Run the program once on a GPU, then name its cache: "
        "$TORCHINDUCTOR_CACHE_DIR, or else /tmp/torchinductor_$USER",
    )


def _add(result: Map, file: Path, was_named: bool) -> None:
    for program in _programs_in(file, was_named):
        if program.sites and all(program.name != known.name for known in result.programs):
            result.programs.append(program)


def _programs_in(file: Path, was_named: bool) -> Iterator[Program]:
    if file.suffix in (".pt2", ".zip"):
        for name, text in wrappers_in_package(file):
            yield read_cpp_wrapper(text, name)
    elif file.suffix == ".cpp":
        yield read_cpp_wrapper(read_dump(file), str(file))
    elif is_wrapper(text := read_text(file)) or was_named:
        yield Wrapper(text, file).program()
