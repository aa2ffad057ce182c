"""The kernels that a wrapper defines: `name = async_compile.triton('name', '''source''')`."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from kernmark.maps import LIBRARY_CALL

_OUTPUT = re.compile(r"(in_)?out_ptr\d+")
_STORE_TARGET = re.compile(r"tl\.(?:store|atomic_\w+)\(\s*(\w+)")
_MUTATED_NAMES = re.compile(r"'mutated_arg_names': \[([^\]]*)\]")


@dataclass
class KernelDefinition:
    #: As the driver has it, or `*` where the wrapper does not say.
    name: str
    written_positions: list[int] = field(default_factory=list)
    runs_on_gpu: bool = True
    is_users: bool = False


def read_triton_source(name: str, source: str) -> KernelDefinition:
    # Helper functions are defined here too, and the kernel's own name may be a plain `triton_`.
    signatures = dict(re.findall(r"^def (\w+)\((.*?)\)[^():\n]*:\s*(?:#.*?)?$", source, re.MULTILINE | re.DOTALL))
    if name not in signatures:
        return KernelDefinition(LIBRARY_CALL)
    # Constants are not passed at the call site.
    parameters = re.findall(r"(?:^|,)\s*(\w+)\b(?!\s*:\s*[\w.]*constexpr)", re.sub(r"#.*", "", signatures[name]))
    mutated = re.findall(r"\w+", "".join(_MUTATED_NAMES.findall(source)))
    is_users = "user_autotune(" in source
    if is_users:
        mutated += _STORE_TARGET.findall(source[source.index(f"def {name}(") :].split("\ndef ")[0])
    written = [i for i, parameter in enumerate(parameters) if _OUTPUT.fullmatch(parameter) or parameter in mutated]
    return KernelDefinition(name, written, is_users=is_users)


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
