"""Makes a loaded wrapper tell the shim which program and site it is at.

The wrapper's functions get code objects with the hints in them. That happens in memory, after Inductor has
written, hashed and loaded the file; line numbers stay, so tracebacks read as before.
"""

from __future__ import annotations

import ast
import functools
import os
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from kernmark import shim
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.maps import Program

_QUIET = ("empty_strided", "reinterpret_tensor", "alloc_from_pool", "get_raw_stream", "assert_")


def _hint(name: str, near: ast.stmt, *arguments: int) -> ast.stmt:
    call = ast.Call(ast.Name(f"_kernmark_{name}", ast.Load()), [ast.Constant(value) for value in arguments], [])
    return ast.fix_missing_locations(ast.copy_location(ast.Expr(call), near))


def _launches_nothing(statement: ast.stmt) -> bool:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    is_simple = isinstance(statement, ast.Assign | ast.Delete | ast.Expr)
    return is_simple and all(isinstance(call.func, ast.Name) and call.func.id.startswith(_QUIET) for call in calls)


def _with_site_hints(block: list[ast.stmt], numbers: dict[int, int]) -> list[ast.stmt]:
    """The next site ends the one before it, so most sites take a single call."""
    hinted: list[ast.stmt] = []
    site_ends_at = None
    for statement in block:
        if id(statement) in numbers:
            hinted += [_hint("site", statement, numbers[id(statement)]), statement]
            site_ends_at = len(hinted)
            continue
        if site_ends_at and not _launches_nothing(statement):
            hinted.insert(site_ends_at, _hint("site", hinted[site_ends_at - 1], shim.SITE_END))
            site_ends_at = None
        for part in ("body", "orelse"):
            if inner := getattr(statement, part, None):
                setattr(statement, part, _with_site_hints(inner, numbers))
        hinted.append(statement)
    if site_ends_at:
        hinted.insert(site_ends_at, _hint("site", hinted[site_ends_at - 1], shim.SITE_END))
    return hinted


class Hints:
    """Making one does all that can fail, and changes nothing in the module."""

    def __init__(self, module: ModuleType, wrapper: Wrapper, program: Program) -> None:
        self._module = module
        self._program = program
        self._code: dict[FunctionType, CodeType] = {}
        if not shim.shows_any("program", "phase", "scope", "buffer"):
            return
        hints_sites = shim.shows_any("scope", "buffer")
        numbers = {id(statement): index for index, statement in enumerate(wrapper.statements)}
        for definition in wrapper.functions_entered():
            if hints_sites:
                definition.body = _with_site_hints(definition.body, numbers)
            if definition.name == "call":
                body = ast.Try(definition.body, [], [], [_hint("program_end", definition.body[-1])])
                # Ending "no site" stops inference: a CUDA graph's input copies come before any site's hint.
                opening = [_hint("program_begin", definition), _hint("site", definition, shim.SITE_END)]
                definition.body = [*opening, ast.copy_location(body, definition)]
            if hints_sites or definition.name == "call":
                self._compile(definition)

    def _compile(self, definition: ast.FunctionDef) -> None:
        found = getattr(self._module, definition.name)
        function = getattr(found, "__func__", found)
        outer = compile(ast.Module([definition], []), function.__code__.co_filename, "exec", dont_inherit=True)
        code = next(constant for constant in outer.co_consts if isinstance(constant, CodeType))
        if function.__globals__ is not vars(self._module) or function.__closure__:
            raise TypeError(f"{definition.name} is not the function that the wrapper defines")
        self._code[function] = code

    def install(self, map_file: Path) -> None:
        if not self._code:
            return
        library = shim.library()
        found = library.kernmark_program_find(shim.encoded(self._program.name), None, os.fsencode(map_file))
        vars(self._module).update(
            _kernmark_program_begin=functools.partial(library.kernmark_program_begin, found),
            _kernmark_program_end=library.kernmark_program_end,
            _kernmark_site=shim.site_hint(),
        )
        for function, code in self._code.items():
            function.__code__ = code
