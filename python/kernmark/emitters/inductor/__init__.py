"""PyTorch Inductor: maps from the wrappers in its cache, and from AOTInductor's packages."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from kernmark.emitters.files import map_files, read_dump, read_text
from kernmark.emitters.inductor.cpp_wrapper import (
    is_cpp_wrapper,
    read_cpp_wrapper,
    read_jit_wrapper,
    wrappers_in_package,
)
from kernmark.emitters.inductor.logs import wrappers_in_log
from kernmark.emitters.inductor.wrapper import Wrapper, is_wrapper
from kernmark.maps import InputError, Map, Program


def read(inputs: list[Path]) -> Map:
    return map_files(
        inputs,
        ["*.py", "*.wrapper.cpp", "*.pt2"],
        _add,
        "no Inductor wrapper with GPU launches was found. Run the program once on a GPU, then name its cache: "
        "$TORCHINDUCTOR_CACHE_DIR, or else /tmp/torchinductor_$USER",
    )


def _add(result: Map, file: Path, was_named: bool) -> None:
    for program, problems in _programs_in(file, was_named):
        result.problems += problems
        if program.sites and all(program.name != known.name for known in result.programs):
            result.programs.append(program)


def _programs_in(file: Path, was_named: bool) -> Iterator[tuple[Program, list[str]]]:
    """Each with what was not understood in it."""
    if file.suffix in (".pt2", ".zip"):
        for name, text in wrappers_in_package(file):
            yield read_cpp_wrapper(text, name)
    elif file.suffix == ".cpp":
        program, problems = read_cpp_wrapper(read_dump(file), str(file))
        for site in program.sites:
            site.set_code(file)
        yield program, problems
    else:
        texts, is_logged = _python_wrappers(file, was_named)
        for text in texts:
            if is_cpp_wrapper(text):
                yield read_jit_wrapper(text, file)
                continue
            # A wrapper's lines have other numbers in a log.
            wrapper = Wrapper(text, file, is_whole_file=not is_logged)
            yield wrapper.program(), wrapper.problems


def _python_wrappers(file: Path, was_named: bool) -> tuple[list[str], bool]:
    """Also tells whether the file is a log of them."""
    text = read_text(file)
    if not text.strip() and file.name != "__init__.py":
        raise InputError(
            f"{file}: the file is empty; the disk may have been full. Delete it, and run the program again"
        )
    if "[__output_code]" in text and (logged := wrappers_in_log(read_dump(file))):
        return logged, True
    return [text] if was_named or is_wrapper(text) or is_cpp_wrapper(text) else [], False
