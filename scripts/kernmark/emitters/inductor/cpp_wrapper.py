"""Reads the C++ wrapper of an AOTInductor package."""

from __future__ import annotations

import re
import textwrap
import zipfile
from collections.abc import Iterator
from pathlib import Path

from kernmark.emitters.brackets import split_outside_brackets
from kernmark.emitters.inductor.kernels import KernelDefinition, read_triton_source
from kernmark.emitters.inductor.wrapper import listed_in_comment, op_names, program_name
from kernmark.flow import FlowBuilder, Span
from kernmark.maps import LIBRARY_CALL, InputError, Program, Site

_KERNEL = re.compile(r"void (call_\w+)\([^{]*\{\s*/\*\s*async_compile\.triton\('(\w+)', '''\n(.*?)'''", re.DOTALL)
_BODY = re.compile(r"::run_impl\(.*?\)\s*\{\n(.*?)^\} // AOTInductorModel::run_impl", re.DOTALL | re.MULTILINE)
_CALL = re.compile(
    r"\b(call_\w+|aoti_torch_cuda_\w+|aoti_torch_(?:copy_|zero_|index_put_out|scatter\w*_out|proxy_executor_call_function))\((.*)\);"
)
_TENSOR = re.compile(r"\b(\w*buf\d+|arg\d+_\d+)(?:_handle)?\b")
_NO_LAUNCH = ("aoti_torch_cuda_guard", "aoti_torch_cuda_stream_guard")


def wrappers_in_package(path: Path) -> Iterator[tuple[str, str]]:
    """Each wrapper's name for messages, and its text."""
    try:
        with zipfile.ZipFile(path) as package:
            names = [name for name in package.namelist() if name.endswith(".cpp") and not name.endswith("kernel.cpp")]
            if not names:
                raise InputError(f"{path}: the package holds no C++ wrapper; make it with aoti_compile_and_package")
            for name in names:
                yield f"{path}:{name}", package.read(name).decode(errors="replace")
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: this is no whole .pt2 package ({error})") from None


def read_cpp_wrapper(text: str, name: str) -> Program:
    body = _BODY.search(text)
    if not body:
        raise InputError(f"{name}: there is no whole run_impl, so this is no AOTInductor wrapper, or it was cut off")
    kernels = {
        call: read_triton_source(kernel, textwrap.dedent(source)) for call, kernel, source in _KERNEL.findall(text)
    }
    flow = FlowBuilder()
    program = flow.program("", "inference", _Reader(flow, kernels, body[1].split("\n")).block())
    program.name = program_name(program.phase, program.sites)
    return program


class _Reader:
    """The generator writes one statement a line, and opens and closes blocks at the ends of lines."""

    def __init__(self, flow: FlowBuilder, kernels: dict[str, KernelDefinition], lines: list[str]) -> None:
        self._flow = flow
        self._kernels = kernels
        self._lines = iter(lines)
        self._ops: list[str] = []
        self._closed_by = ""

    def block(self) -> Span:
        spans = []
        for line in map(str.strip, self._lines):
            if line.startswith("}"):
                self._closed_by = line
                break
            if line.startswith("//"):
                self._ops = op_names(listed_in_comment("Original ATen", [line])) or self._ops
            elif line.endswith("{"):
                spans.append(self._nested(line))
            elif (call := _CALL.search(line)) and not call[1].startswith(_NO_LAUNCH):
                spans.append(self._flow.site(self._site(call[1], _arguments(call[2]))))
        return self._flow.sequence(spans)

    def _nested(self, opening: str) -> Span:
        self._closed_by = ""
        first = len(self._flow)
        inner = self.block()
        if opening.startswith(("while", "for")):
            # The loop may be left after any of its sites.
            loop = self._flow.loop(inner)
            return Span(loop.first, frozenset(range(first, len(self._flow))), may_be_empty=True)
        if "if (" not in opening:
            return inner
        return self._flow.choice([inner, self._nested(self._closed_by) if self._closed_by.endswith("{") else Span()])

    def _site(self, callee: str, arguments: list[str]) -> Site:
        ops, self._ops = self._ops, []
        if kernel := self._kernels.get(callee):
            written = [arguments[position] for position in kernel.written_positions if position < len(arguments)]
            return Site(kernel.name, buffers=_tensors(written), ops=[kernel.name] if kernel.is_users else ops)
        op = re.sub(r"^aoti_torch_(cuda_)?|_out$", "", callee)
        if callee.startswith("call_") or op.startswith("proxy"):
            return Site(LIBRARY_CALL, ops=ops)
        results = [argument for argument in arguments if argument.startswith("&")]
        return Site(LIBRARY_CALL, buffers=_tensors(results) or _tensors(arguments[:1]), ops=[op])


def _arguments(text: str) -> list[str]:
    return [argument.strip() for argument in split_outside_brackets(text, ",", "({", ")}")]


def _tensors(arguments: list[str]) -> list[str]:
    return list(dict.fromkeys(found[1] for found in map(_TENSOR.search, arguments) if found))
