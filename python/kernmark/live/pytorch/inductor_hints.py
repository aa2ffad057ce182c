"""Makes a loaded wrapper tell the shim which program and site it is at.

The wrapper's functions get code objects with the hints in them. That happens in memory, after Inductor has
written, hashed and loaded the file; line numbers stay, so tracebacks read as before.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from kernmark import shim
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.maps import Program, Site

_QUIET = ("empty_strided", "reinterpret_tensor", "alloc_from_pool", "get_raw_stream", "assert_")


#: Takes the arguments of a wrapper's `call`, and gives the shim's program.
ChooseProgram = Callable[[list[Any]], int]


def _hint(name: str, near: ast.stmt, *arguments: ast.expr) -> ast.stmt:
    call = ast.Call(ast.Name(f"_kernmark_{name}", ast.Load()), list(arguments), [])
    return ast.fix_missing_locations(ast.copy_location(ast.Expr(call), near))


def _site_hint(near: ast.stmt, number: int) -> ast.stmt:
    return _hint("site", near, ast.Constant(number))


def _work_hints(near: ast.stmt, site: Site) -> list[ast.stmt]:
    """With dynamic shapes, only the running wrapper knows a site's work. A function may lack one of the sizes."""
    notes = site.attributes
    if "bytes_formula" not in notes or not shim.shows_any("buffer"):
        return []
    kind, dtype = (str(notes.get(key, "")).encode() for key in ("work_kind", "dtype"))
    call = f"_kernmark_work({notes['flops_formula']}, {notes['bytes_formula']}, {kind!r}, {dtype!r})"
    (hint,) = ast.parse(f"try: {call}\nexcept Exception: pass").body
    for node in ast.walk(hint):
        ast.copy_location(node, near)
    return [hint]


def _launches_nothing(statement: ast.stmt) -> bool:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    is_simple = isinstance(statement, ast.Assign | ast.Delete | ast.Expr)
    return is_simple and all(isinstance(call.func, ast.Name) and call.func.id.startswith(_QUIET) for call in calls)


def _allocates(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Name) and node.id.startswith(_QUIET[0]) for node in ast.walk(statement))


def _start_of_allocations(block: list[ast.stmt]) -> int:
    """The buffers that a site writes are allocated just before it, and get its label."""
    start = len(block)
    for index in reversed(range(len(block))):
        if not _launches_nothing(block[index]):
            break
        start = index if _allocates(block[index]) else start
    return start


def _with_site_hints(block: list[ast.stmt], numbers: dict[int, int], sites: list[Site]) -> list[ast.stmt]:
    """The next site ends the one before it, so most sites take a single call."""
    hinted: list[ast.stmt] = []
    site_ends_at = None
    for statement in block:
        if id(statement) in numbers:
            number = numbers[id(statement)]
            hinted.insert(max(_start_of_allocations(hinted), site_ends_at or 0), _site_hint(statement, number))
            hinted += [*_work_hints(statement, sites[number]), statement]
            site_ends_at = len(hinted)
            continue
        if site_ends_at and not _launches_nothing(statement):
            hinted.insert(site_ends_at, _site_hint(hinted[site_ends_at - 1], shim.SITE_END))
            site_ends_at = None
        for part in ("body", "orelse"):
            if inner := getattr(statement, part, None):
                setattr(statement, part, _with_site_hints(inner, numbers, sites))
        hinted.append(statement)
    if site_ends_at:
        hinted.insert(site_ends_at, _site_hint(hinted[site_ends_at - 1], shim.SITE_END))
    return hinted


class Hints:
    """Making one does all that can fail, and changes nothing in the module."""

    def __init__(self, module: ModuleType, wrapper: Wrapper, program: Program) -> None:
        self._module = module
        self._code: dict[FunctionType, CodeType] = {}
        self._copies: dict[str, FunctionType] = {}
        has_several_phases = any(site.phase for site in program.sites)
        hints_sites = has_several_phases or shim.shows_any("scope", "buffer")
        numbers = {id(statement): index for index, statement in enumerate(wrapper.statements)}
        for name, definition in wrapper.functions_entered().items():
            if hints_sites:
                definition.body = _with_site_hints(definition.body, numbers, program.sites)
            if name == "call":
                body = ast.Try(definition.body, [], [], [_hint("program_end", definition.body[-1])])
                begin = _hint("program_begin", definition, ast.Name(definition.args.args[-1].arg, ast.Load()))
                # Ending "no site" stops inference: a CUDA graph's input copies come before any site's hint.
                definition.body = [begin, _site_hint(definition, shim.SITE_END), ast.copy_location(body, definition)]
            self._compile(name, definition)

    def _compile(self, name: str, definition: ast.FunctionDef) -> None:
        found = getattr(self._module, definition.name)
        function = getattr(found, "__func__", found)
        outer = compile(ast.Module([definition], []), function.__code__.co_filename, "exec", dont_inherit=True)
        code = next(constant for constant in outer.co_consts if isinstance(constant, CodeType))
        if function.__globals__ is not vars(self._module) or function.__closure__:
            raise TypeError(f"{definition.name} is not the function that the wrapper defines")
        if name == definition.name:
            self._code[function] = code
        else:
            self._copies[name] = FunctionType(code, function.__globals__, argdefs=function.__defaults__)

    def install(self, choose_program: ChooseProgram) -> None:
        begin = shim.library().kernmark_program_begin
        vars(self._module).update(
            self._copies,
            _kernmark_program_begin=lambda arguments: begin(choose_program(arguments)),
            _kernmark_program_end=shim.library().kernmark_program_end,
            _kernmark_site=shim.site_hint(),
            _kernmark_work=shim.library().kernmark_python_site_work,
        )
        for function, code in self._code.items():
            function.__code__ = code


class ProgramHints:
    """For a C++ wrapper, which Python enters once. The shim infers its sites."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def install(self, choose_program: ChooseProgram) -> None:
        call, library = self._module.call, shim.library()

        @functools.wraps(call)
        def hinted_call(arguments: list[Any]) -> Any:
            library.kernmark_program_begin(choose_program(arguments))
            try:
                return call(arguments)
            finally:
                library.kernmark_program_end()

        vars(self._module).update(call=hinted_call)
