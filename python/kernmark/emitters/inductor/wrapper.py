"""Reads one Python wrapper that Inductor generated. It is parsed, never run."""

from __future__ import annotations

import ast
import copy
import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from kernmark.emitters.inductor.kernels import KernelDefinition, kernel_definitions, parse_quietly
from kernmark.emitters.inductor.library_calls import VIEW_OPERATORS, Effect, library_call, tensor_name, tensor_names
from kernmark.flow import FlowBuilder, Span
from kernmark.maps import LIBRARY_CALL, InputError, Program, Site

_PHASE = re.compile(r"^(?:#|//) AOT ID: \[.*?\d+_([a-z]+)", re.MULTILINE)
_DEVICE_GUARD = "torch.cuda._DeviceGuard"

#: Takes a kernel's variable and what the wrapper's text says of it, and gives what the running compiler says.
AskCompiler = Callable[[str, list[KernelDefinition]], list[KernelDefinition]]


def is_wrapper(text: str) -> bool:
    has_call = "def call(" in text and ("async_compile" in text or "extern_kernels" in text)
    return has_call or re.search(r"^# AOT ID:", text, re.MULTILINE) is not None


def phase_of(text: str) -> str | None:
    found = _PHASE.search(text)
    return found[1] if found else None


def finish(program: Program) -> Program:
    """Names the program, and leaves the views out of its sites' ops, unless a kernel has nothing else.

    The name is equal on every rank, which a wrapper's own hash is not. Its AOT number is no identity either.
    """
    outline = repr([program.phase, *((site.kernel, site.buffers, site.ops) for site in program.sites)])
    program.name = f"graph_{hashlib.sha256(outline.encode(errors='replace')).hexdigest()[:6]}"
    for site in program.sites:
        site.ops = [op for op in site.ops if op not in VIEW_OPERATORS] or site.ops
    return program


def listed_in_comment(heading: str, lines: list[str]) -> list[str]:
    """The list after the heading, in the last of the lines that has one."""
    for line in reversed(lines):
        if found := re.search(rf"{heading}: \[([^\]]*)\]", line):
            return [item.strip() for item in found[1].split(",") if item.strip()]
    return []


def op_names(qualified: list[str]) -> list[str]:
    return list(dict.fromkeys(op.split(".")[-1] for op in qualified))


class Wrapper:
    """Follows a wrapper's `call`, and accounts for every call in it.

    Each is a kernel, a library call, a function to follow, or known to launch nothing. Any other gets a site as if it
    were a library call, so that its neighbours keep their labels, and is named in `problems`.
    """

    def __init__(
        self, text: str, path: Path, ask_compiler: AskCompiler | None = None, is_whole_file: bool = True
    ) -> None:
        self._ask_compiler = ask_compiler
        self._text = text
        self._lines = text.split("\n")
        self._path = path
        self._is_whole_file = is_whole_file
        module = self._parse()
        self._kernels = kernel_definitions(module, path)
        methods = (inner for node in module.body if isinstance(node, ast.ClassDef) for inner in node.body)
        self._functions = {node.name: node for node in (*module.body, *methods) if isinstance(node, ast.FunctionDef)}
        self._flow = FlowBuilder()
        self._entered: list[str] = []
        self._functions_entered: dict[str, ast.FunctionDef] = {}
        self._is_on_gpu = _DEVICE_GUARD not in text
        self._comments_from = 0
        self._described_tensors: dict[str, str] = {}
        self._problems: dict[str, str] = {}
        #: The statement of each site, in the program's order.
        self.statements: list[ast.stmt] = []
        #: For each site in a subgraph, the buffers in which the graph's own code takes that subgraph's results.
        self.subgraph_results: dict[Site, list[str]] = {}

    @property
    def problems(self) -> list[str]:
        """What program() did not understand, each kind once."""
        return list(self._problems.values())

    def functions_entered(self) -> dict[str, ast.FunctionDef]:
        """`call`, and the functions that program() found it to call, by the names under which it does."""
        return self._functions_entered

    def program(self) -> Program:
        if "call" not in self._functions:
            raise InputError(f"{self._path}: there is no call(), so this is no Inductor wrapper, or it was cut off")
        self._check_not_cut_off()
        has_gpu_kernels = any(kernel.runs_on_gpu for kernels in self._kernels.values() for kernel in kernels)
        # A running program's wrapper is mapped whatever its device.
        is_mapped = "torch.cuda." in self._text or has_gpu_kernels or self._ask_compiler
        return finish(self._flow.program("", phase_of(self._text), self._function("call") if is_mapped else Span()))

    def _parse(self) -> ast.Module:
        try:
            return parse_quietly(self._text)
        except SyntaxError as error:
            raise InputError(f"{self._path}:{error.lineno or 1}: not valid Python: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{self._path}: not valid Python: {error}") from None

    def _check_not_cut_off(self) -> None:
        call = self._functions["call"]
        if not any(isinstance(node, ast.Return) for node in ast.walk(call)):
            raise InputError(f"{self._path}:{call.end_lineno}: call() never returns; the file was cut off")

    def _complain(self, statement: ast.stmt, problem: str) -> None:
        self._problems.setdefault(problem, f"{self._path}:{statement.lineno}: {problem}")

    def _function(self, name: str) -> Span:
        function = self._functions[name]
        if function.name in self._entered:
            raise InputError(f"{self._path}:{function.lineno}: {function.name}() calls itself")
        self._entered.append(function.name)
        self._functions_entered[name] = function
        self._comments_from = function.lineno
        span = self._block(function.body)
        self._entered.pop()
        return span

    def _block(self, statements: list[ast.stmt]) -> Span:
        return self._flow.sequence([self._statement(statement) for statement in statements])

    def _statement(self, statement: ast.stmt) -> Span:
        match statement:
            case ast.With(items=items, body=body):
                self._require_no_launch(statement, *(item.context_expr for item in items))
                was_on_gpu = self._is_on_gpu
                self._is_on_gpu |= any(_DEVICE_GUARD in ast.unparse(item) for item in items)
                span, self._is_on_gpu = self._block(body), was_on_gpu
                return span
            case ast.Try(body=body, handlers=[], finalbody=finally_):
                return self._block(body + finally_)
            case ast.If(test=test, body=body, orelse=otherwise):
                self._require_no_launch(statement, test)
                return self._flow.choice([self._block(branch) for branch in (body, otherwise)])
            case ast.While(test=head, body=body) | ast.For(iter=head, body=body):
                self._require_no_launch(statement, head)
                # A loop may be left between any two of its statements.
                parts = [self._statement(inner) for inner in body]
                exits = [self._flow.sequence(parts[:i]) for i, inner in enumerate(body) if _has_break(inner)]
                return self._flow.sequence([self._flow.loop(self._flow.sequence(parts)), self._flow.choice(exits)])
        if hasattr(statement, "body") or hasattr(statement, "cases"):
            self._complain(statement, f"kernmark cannot follow a {type(statement).__name__} statement; it has no sites")
            return Span()
        return self._simple_statement(statement)

    def _require_no_launch(self, statement: ast.stmt, *expressions: ast.expr) -> None:
        for call in (call for expression in expressions for call in _calls_in(expression)):
            if library_call(call).effect != Effect.NOTHING:
                self._complain(statement, f"{ast.unparse(call.func)}() may launch inside a condition; it has no site")

    def _simple_statement(self, statement: ast.stmt) -> Span:
        """Hints go between statements, so all of a statement's library calls are one site."""
        spans: list[Span] = []
        library_calls: list[ast.Call] = []
        for call in _calls_in(statement):
            callee = re.sub(r"^self\.partitions\[(\d+)\]$", r"partition_\1", ast.unparse(call.func))
            if kernels := self._kernels_called(statement, callee):
                spans.append(self._kernel_call(statement, call, callee.split(".")[0], kernels))
            elif forwarded := self._forwarded_to(callee):
                library_calls.append(ast.Call(forwarded, call.args, call.keywords))
            elif callee in self._functions or callee.startswith("partition_"):
                spans.append(self._function_call(statement, call, callee))
            else:
                library_calls.append(call)
        spans.append(self._library_calls(statement, library_calls))
        self._note_descriptor(statement)
        # A comment belongs to the next op, and only allocations and the like stand between the two.
        if len(spans) > 1 or any(library_call(call).op for call in library_calls):
            self._comments_from = statement.end_lineno or statement.lineno
        return self._flow.sequence(spans)

    def _kernels_called(self, statement: ast.stmt, callee: str) -> list[KernelDefinition]:
        variable = callee.split(".")[0]
        kernels = self._kernels.get(variable, [])
        if self._ask_compiler and callee == f"{variable}.run":
            kernels = self._ask_compiler(variable, kernels)
        if not kernels and callee == f"{variable}.run":
            raise InputError(f"{self._path}:{statement.lineno}: the kernel {variable} is not defined in this file")
        return kernels

    def _forwarded_to(self, callee: str) -> ast.expr | None:
        """For its own profiler, Inductor can put each library call into a function that only passes it on."""
        match self._functions.get(callee):
            case ast.FunctionDef(body=[ast.Return(value=ast.Call(func=target, args=[ast.Starred()]))]):
                return target
        return None

    def _function_call(self, statement: ast.stmt, call: ast.Call, callee: str) -> Span:
        if callee not in self._functions:
            raise InputError(f"{self._path}:{statement.lineno}: {callee}() is not defined in this file")
        if not self._ask_compiler:
            return self._function(callee)
        if not callee.startswith("partition_"):
            return self._subgraph_call(statement, call, callee)
        # What the partition's CUDA graph launches outside itself: copies of its inputs, and its random seed.
        inputs = self._add(Site(LIBRARY_CALL, ops=["cudagraph_inputs"]), statement)
        return self._flow.sequence([inputs, self._function(callee)])

    def _subgraph_call(self, statement: ast.stmt, call: ast.Call, callee: str) -> Span:
        """Layers can share a subgraph. Each later call gets a copy of it, so that each statement is one site."""
        if callee in self._functions_entered:
            original, callee = self._functions[callee], f"_kernmark_subgraph_{len(self._functions)}"
            self._functions[callee] = copy.deepcopy(original)
            call.func = ast.copy_location(ast.Name(callee, ast.Load()), call.func)
        first = len(self._flow)
        span = self._function(callee)
        results = tensor_names(statement.targets) if isinstance(statement, ast.Assign) else []
        self.subgraph_results.update(dict.fromkeys(self._flow.sites_from(first), results))
        return span

    def _kernel_call(self, statement: ast.stmt, call: ast.Call, variable: str, kernels: list[KernelDefinition]) -> Span:
        if not kernels[0].runs_on_gpu:
            return Span()
        if problem := next((kernel.problem for kernel in kernels if kernel.problem), None):
            self._complain(statement, f"the kernel {variable} {problem}. It is mapped like a library call")
        commented = op_names(listed_in_comment("Original ATen", self._lines[self._comments_from : statement.lineno]))
        # A multi-kernel is called with the arguments of its choice that takes the most.
        kernel = max(kernels, key=lambda choice: len(choice.parameters))
        ops = kernel.ops(commented)
        buffers = [
            self._described_tensors.get(name, name) for name in tensor_names(kernel.written_arguments(call.args))
        ]
        names = dict.fromkeys(choice.name for choice in kernels)
        return self._flow.choice([self._add(Site(name, buffers=buffers, ops=ops), statement) for name in names])

    def _library_calls(self, statement: ast.stmt, calls: list[ast.Call]) -> Span:
        # Outside a device guard, an operator's result is on the CPU.
        silent = (Effect.NOTHING,) if self._is_on_gpu else (Effect.NOTHING, Effect.OPERATOR)
        launching = [(call, found) for call in calls if (found := library_call(call)).effect not in silent]
        if not launching:
            return Span()
        for call, found in launching:
            if found.effect == Effect.UNKNOWN:
                self._complain(
                    statement, f"kernmark does not know {ast.unparse(call.func)}(). It is mapped like a library call"
                )
        last_call, last = launching[-1]
        assigned = statement.targets if isinstance(statement, ast.Assign) else []
        has_out = any(keyword.arg == "out" for keyword in last_call.keywords)
        buffers = tensor_names(list(last.outputs) if has_out or not assigned else assigned)
        ops = list(dict.fromkeys(found.op for _, found in launching))
        return self._add(Site(LIBRARY_CALL, buffers=buffers, ops=ops), statement)

    def _note_descriptor(self, statement: ast.stmt) -> None:
        """A kernel that stores through a tensor descriptor writes the tensor that it describes."""
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=ast.Attribute(attr=maker), args=[of, *_])):
                if maker.endswith(("from_tensor", "tma_descriptor")) and (tensor := tensor_name(of)):
                    self._described_tensors[name] = tensor

    def _add(self, site: Site, statement: ast.stmt) -> Span:
        self.statements.append(statement)
        site.set_code(self._path, statement.lineno if self._is_whole_file else None)
        return self._flow.site(site)


def _calls_in(node: ast.AST) -> Iterator[ast.Call]:
    """In the order in which they run."""
    for child in ast.iter_child_nodes(node):
        yield from _calls_in(child)
    if isinstance(node, ast.Call):
        yield node


def _has_break(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Break) for node in ast.walk(statement))
