"""The kernels that a wrapper defines: `name = async_compile.triton('name', '''source''')`."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from kernmark.maps import LIBRARY_CALL

_WRITTEN_PARAMETER = re.compile(r"(in_)?out_ptr\d+")
_MUTATED_NAMES = re.compile(r"'mutated_arg_names': \[([^\]]*)\]")


@dataclass
class KernelDefinition:
    #: As the driver has it, or `*` where the wrapper does not say.
    name: str
    written_positions: list[int] = field(default_factory=list)
    runs_on_gpu: bool = True


def written_positions(parameters: list[str], mutated: list[str]) -> list[int]:
    return [i for i, name in enumerate(parameters) if _WRITTEN_PARAMETER.fullmatch(name) or name in mutated]


def read_triton_source(name: str, source: str) -> KernelDefinition:
    # Helper functions are defined here too, and the kernel's own name may be a plain `triton_`.
    signatures = dict(re.findall(r"^def (\w+)\((.*?)\)[^():\n]*:\s*(?:#.*?)?$", source, re.MULTILINE | re.DOTALL))
    if name not in signatures:
        return KernelDefinition(LIBRARY_CALL)
    parameters = re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"#.*", "", signatures[name]))
    mutated = _MUTATED_NAMES.search(source)
    return KernelDefinition(name, written_positions(parameters, re.findall(r"\w+", mutated[1]) if mutated else []))


def kernel_definitions(module: ast.Module) -> dict[str, KernelDefinition]:
    """By the variable that the wrapper calls."""
    definitions = {}
    for statement in module.body:
        match statement:
            case ast.Assign(
                targets=[ast.Name(id=variable)],
                value=ast.Call(func=ast.Attribute(value=ast.Name(id="async_compile"), attr=backend)) as call,
            ):
                definitions[variable] = _definition(backend, call)
    return definitions


def _definition(backend: str, call: ast.Call) -> KernelDefinition:
    devices = [k.value.value for k in call.keywords if k.arg == "device_str" and isinstance(k.value, ast.Constant)]
    if backend.startswith("cpp") or devices == ["cpu"]:
        return KernelDefinition(LIBRARY_CALL, runs_on_gpu=False)
    match backend, call.args:
        case "triton", [ast.Constant(value=str(name)), ast.Constant(value=str(source)), *_]:
            return read_triton_source(name, source)
    # CUTLASS templates, and kernels that choose among several at run time.
    return KernelDefinition(LIBRARY_CALL)
