"""Reads one Python wrapper that Inductor generated. It is parsed, never run."""

from __future__ import annotations

import ast
import hashlib
import re
import warnings
from pathlib import Path

from kernmark.emitters.inductor.kernels import kernel_definitions
from kernmark.emitters.inductor.library_calls import library_site, tensor_names
from kernmark.flow import FlowBuilder, Span
from kernmark.maps import LIBRARY_CALL, InputError, Program, Site

_PHASE = re.compile(r"^(?:#|//) AOT ID: \[.*?\d+_([a-z]+)", re.MULTILINE)


def is_wrapper(text: str) -> bool:
    return "async_compile" in text and ("def call(" in text or "# AOT ID:" in text)


def phase_of(text: str) -> str | None:
    found = _PHASE.search(text)
    return found[1] if found else None


def program_name(phase: str | None, sites: list[Site]) -> str:
    """Equal on every rank, which a wrapper's own hash is not. Its AOT number is no identity either."""
    outline = repr([phase, *((site.kernel, site.buffers, site.ops) for site in sites)])
    return f"graph_{hashlib.sha256(outline.encode(errors='replace')).hexdigest()[:6]}"


def listed_in_comment(heading: str, lines: list[str]) -> list[str]:
    """The list after the heading, in the last of the lines that has one."""
    for line in reversed(lines):
        if found := re.search(rf"{heading}: \[([^\]]*)\]", line):
            return [item.strip() for item in found[1].split(",") if item.strip()]
    return []


def op_names(qualified: list[str]) -> list[str]:
    return list(dict.fromkeys(op.split(".")[-1] for op in qualified))


class Wrapper:
    def __init__(self, text: str, path: Path, is_live: bool = False) -> None:
        # A live wrapper is mapped whatever its device, and may have sites that only hints can find.
        self._is_live = is_live
        self._text = text
        self._lines = text.split("\n")
        self._path = path
        module = self._parse()
        self._kernels = kernel_definitions(module)
        self._functions = {node.name: node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
        self._flow = FlowBuilder()
        self._entered: list[str] = []
        #: The statement of each site, in the program's order.
        self.statements: list[ast.stmt] = []
        #: For each site, the nodes of Dynamo's graph that its comment names.
        self.source_nodes: list[list[str]] = []
        self._functions_entered: dict[str, ast.FunctionDef] = {}

    def functions_entered(self) -> list[ast.FunctionDef]:
        """`call`, and the functions that program() found it to call."""
        return list(self._functions_entered.values())

    def program(self) -> Program:
        if "CppWrapperCodeCache" in self._text:
            raise InputError(f"{self._path}: this wrapper is C++ (cpp_wrapper); only Python wrappers can be read")
        if "call" not in self._functions:
            raise InputError(f"{self._path}: there is no call(), so this is no Inductor wrapper, or it was cut off")
        self._check_not_cut_off()
        uses_gpu = "torch.cuda." in self._text or any(kernel.runs_on_gpu for kernel in self._kernels.values())
        whole = self._function("call") if uses_gpu or self._is_live else Span()
        program = self._flow.program("", phase_of(self._text), whole)
        program.name = program_name(program.phase, program.sites)
        return program

    def _parse(self) -> ast.Module:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # escapes in the kernels' source strings
                return ast.parse(self._text)
        except SyntaxError as error:
            raise InputError(f"{self._path}:{error.lineno or 1}: not valid Python: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{self._path}: not valid Python: {error}") from None

    def _check_not_cut_off(self) -> None:
        call = self._functions["call"]
        if not any(isinstance(node, ast.Return) for node in ast.walk(call)):
            raise InputError(f"{self._path}:{call.end_lineno}: call() never returns; the file was cut off")

    def _function(self, name: str) -> Span:
        if name in self._entered:
            raise InputError(f"{self._path}:{self._functions[name].lineno}: {name}() calls itself")
        self._entered.append(name)
        self._functions_entered[name] = self._functions[name]
        span = self._block(self._functions[name].body, self._functions[name].lineno)
        self._entered.pop()
        return span

    def _block(self, statements: list[ast.stmt], first_line: int) -> Span:
        spans = []
        for statement in statements:
            spans.append(self._statement(statement, first_line))
            if spans[-1].first:
                first_line = statement.end_lineno or statement.lineno
        return self._flow.sequence(spans)

    def _statement(self, statement: ast.stmt, comments_from: int) -> Span:
        match statement:
            case ast.With(body=body) | ast.Try(body=body):
                return self._block(body, comments_from)
            case ast.If(body=body, orelse=otherwise):
                return self._flow.choice([self._block(branch, statement.lineno) for branch in (body, otherwise)])
            case ast.While(body=body) | ast.For(body=body):
                # A loop may be left between any two of its statements.
                parts = [self._statement(inner, statement.lineno) for inner in body]
                exits = [self._flow.sequence(parts[:i]) for i, inner in enumerate(body) if _has_break(inner)]
                return self._flow.sequence([self._flow.loop(self._flow.sequence(parts)), self._flow.choice(exits)])
            case ast.Assign(targets=targets, value=ast.Call() as call):
                return self._call(statement, call, targets, comments_from)
            case ast.Expr(value=ast.Call() as call):
                return self._call(statement, call, [], comments_from)
        return Span()

    def _call(self, statement: ast.stmt, call: ast.Call, targets: list[ast.expr], comments_from: int) -> Span:
        callee = re.sub(r"^self\.partitions\[(\d+)\]$", r"partition_\1", ast.unparse(call.func))
        if callee in self._functions and self._is_live and callee.startswith("partition_"):
            # What the partition's CUDA graph launches outside itself: copies of its inputs, and its random seed.
            inputs = self._add(Site(LIBRARY_CALL, ops=["cudagraph_inputs"]), statement, [])
            return self._flow.sequence([inputs, self._function(callee)])
        if callee in self._functions:
            return self._function(callee)
        if callee.startswith("partition_"):
            raise InputError(f"{self._path}:{statement.lineno}: {callee}() is not defined in this file")
        variable = callee.split(".")[0]
        comments = self._lines[comments_from : statement.lineno]
        site: Site | None
        if kernel := self._kernels.get(variable):
            written = [call.args[position] for position in kernel.written_positions if position < len(call.args)]
            # The comment on a user's kernel lists the ops that made its inputs.
            ops = [kernel.name] if kernel.is_users else op_names(listed_in_comment("Original ATen", comments))
            site = Site(kernel.name, buffers=tensor_names(written), ops=ops) if kernel.runs_on_gpu else None
        elif callee == f"{variable}.run" and variable.startswith("triton_"):
            raise InputError(f"{self._path}:{statement.lineno}: {variable} is not defined in this file")
        else:
            site = library_site(call, targets)
        if not site:
            return Span()
        nodes = listed_in_comment("Source Nodes", comments)
        # A library call's own node comes last, after those that made its inputs.
        return self._add(site, statement, nodes[-1:] if site.kernel == LIBRARY_CALL else nodes)

    def _add(self, site: Site, statement: ast.stmt, source_nodes: list[str]) -> Span:
        self.statements.append(statement)
        self.source_nodes.append(source_nodes)
        return self._flow.site(site)


def _has_break(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Break) for node in ast.walk(statement))
