"""The kernels that a wrapper defines.

Up to PyTorch 2.15 a Triton kernel is a string, `variable = async_compile.triton('name', '''source''')`. Later it is
a decorated function in the wrapper itself.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from kernmark.emitters.files import read_text
from kernmark.emitters.inductor.stores import parameters_of, stored_parameters
from kernmark.maps import LIBRARY_CALL, InputError

Argument = TypeVar("Argument")

OUTPUT_PARAMETER = re.compile(r"(in_)?out_ptr\d+")


@dataclass
class KernelDefinition:
    #: As the driver has it, or `*` where the wrapper does not say.
    name: str
    #: The parameters that a call may pass, in order.
    parameters: list[str] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    #: Those of the parameters that are compile-time constants. Older releases pass them, and newer ones do not.
    constants: set[str] = field(default_factory=set)
    #: How many arguments follow the kernel's own, to give its grid.
    grid_arguments: int = 0
    #: What it computes, where the wrapper's comment on it does not say.
    op: str | None = None
    is_users: bool = False
    runs_on_gpu: bool = True
    #: Why its name is not known.
    problem: str | None = None

    def ops(self, commented: list[str]) -> list[str]:
        """Takes those of the wrapper's comment, which for a user's kernel are the ops that made its inputs."""
        if self.is_users:
            return [self.name]
        return [self.op, *commented] if self.op and self.op not in commented else commented

    def written_arguments(self, arguments: list[Argument]) -> list[Argument]:
        passes_constants = len(arguments) - self.grid_arguments > len(self.parameters) - len(self.constants)
        passed = [name for name in self.parameters if passes_constants or name not in self.constants]
        return [argument for name, argument in zip(passed, arguments, strict=False) if name in self.written]


def parse_quietly(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Kernels' source strings have escapes that Python warns of.
        return ast.parse(source)


def _functions_in(module: ast.Module) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}


def _heuristic(function: ast.FunctionDef) -> ast.Call | None:
    """The decorator that makes a function one of Inductor's kernels. Helper functions have none."""
    calls = (decorator for decorator in function.decorator_list if isinstance(decorator, ast.Call))
    return next((call for call in calls if "heuristics." in ast.unparse(call.func)), None)


def _entries(node: ast.expr | None) -> dict[str, ast.expr]:
    """The keywords of a call, or the entries of a dictionary that have a string as their key."""
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}


def _strings(node: ast.expr | None) -> list[str]:
    parts = ast.walk(node) if node else ()
    return [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _triton_kernel(name: str, function: ast.FunctionDef, helpers: Mapping[str, ast.FunctionDef]) -> KernelDefinition:
    heuristic = _heuristic(function)
    kind = ast.unparse(heuristic.func).rpartition(".")[2] if heuristic else ""
    settings = _entries(heuristic)
    inductor, triton = _entries(settings.get("inductor_meta")), _entries(settings.get("triton_meta"))
    declared = parameters_of(function)
    constants = {each.arg for each in declared if each.annotation and "constexpr" in ast.unparse(each.annotation)}
    is_users = kind == "user_autotune"
    # The autotuner supplies these itself.
    tuned = constants & set(_strings(settings.get("configs"))) if is_users else constants
    parameters = [each.arg for each in declared if each.arg not in tuned]

    written = set(_strings(inductor.get("mutated_arg_names")))
    if not is_users:
        written.update(filter(OUTPUT_PARAMETER.fullmatch, parameters))
    if is_users or kind == "template":
        types = {key: "".join(_strings(value)) for key, value in _entries(triton.get("signature")).items()}
        scalars = {key for key, text in types.items() if not text.startswith(("*", "tensordesc", "nvTmaDesc"))}
        written |= stored_parameters(function, helpers) - scalars - constants
    grid = inductor.get("extra_launcher_args")
    return KernelDefinition(
        name,
        parameters,
        written,
        constants - tuned,
        grid_arguments=len(_strings(grid)) if grid else 3,
        op=_attention_op(parameters) if kind == "template" else None,
        is_users=is_users,
        runs_on_gpu=_strings(_entries(triton.get("device")).get("type")) != ["cpu"],
    )


def _attention_op(parameters: list[str]) -> str | None:
    """Flex attention's templates are known by their parameters. Before PyTorch 2.11 nothing else names them."""
    if not {"arg_LSE", "arg_KV_NUM_BLKS"} & set(parameters):
        return None
    return "flex_attention_backward" if "arg_DELTA" in parameters else "flex_attention"


def read_triton_source(name: str, source: str) -> KernelDefinition:
    try:
        functions = _functions_in(parse_quietly(source))
    except (SyntaxError, ValueError) as error:
        return KernelDefinition(LIBRARY_CALL, problem=f"has source that is not valid Python ({error})")
    if name not in functions:
        return KernelDefinition(LIBRARY_CALL, problem=f"has no function {name} in its source")
    return _triton_kernel(name, functions[name], functions)


def _name_in_driver(function: ast.FunctionDef, wrapper: Path) -> str:
    """A wrapper renames a function to make it unique, but the driver has the name that it was compiled under."""
    heuristic = _heuristic(function)
    # That name is in the kernel's own file, if the wrapper still lies in the cache.
    own_file = wrapper.parent.parent.joinpath(*_strings(_entries(heuristic).get("filename")))
    if own_file.is_file() and (
        found := re.search(r"^\)\n@\w+\.jit\b.*\ndef (\w+)\(", read_text(own_file), re.MULTILINE)
    ):
        return found[1]
    is_users = heuristic and ast.unparse(heuristic.func).endswith("user_autotune")
    return re.sub(r"_\d+$", "", function.name) if is_users else function.name


def kernel_definitions(module: ast.Module, wrapper: Path) -> dict[str, list[KernelDefinition]]:
    """By the variable that the wrapper calls. A multi-kernel has several, and runs whichever is fastest."""
    functions = _functions_in(module)
    definitions: dict[str, list[KernelDefinition]] = {}
    for statement in module.body:
        match statement:
            case ast.FunctionDef() if _heuristic(statement):
                name = _name_in_driver(statement, wrapper)
                definitions[statement.name] = [_triton_kernel(name, statement, functions)]
            case ast.Assign(
                targets=[ast.Name(id=variable)],
                value=ast.Call(func=ast.Attribute(value=ast.Name(id="async_compile"), attr=backend)) as call,
            ):
                choices = (part.id for part in ast.walk(call) if isinstance(part, ast.Name))
                known = [kernel for choice in choices for kernel in definitions.get(choice, [])]
                definitions[variable] = (
                    known if "multi_kernel" in backend and known else [_compiled(backend, call, wrapper)]
                )
    return definitions


def _compiled(backend: str, call: ast.Call, wrapper: Path) -> KernelDefinition:
    if backend.startswith("cpp") or _strings(_entries(call).get("device_str")) == ["cpu"]:
        return KernelDefinition(LIBRARY_CALL, runs_on_gpu=False)
    match backend, call.args:
        case "triton", [ast.Constant(value=str(name)), ast.Constant(value=str(source)), *_]:
            return read_triton_source(name, source)
        case "triton", [ast.Constant(value=str())]:
            raise InputError(f"{wrapper}: its kernels have no names, as in PyTorch 2.0; kernmark reads 2.8 and later")
    return KernelDefinition(LIBRARY_CALL, problem=f"is made by async_compile.{backend}, which does not give its name")
