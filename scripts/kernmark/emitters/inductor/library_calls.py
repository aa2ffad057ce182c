"""The calls in a wrapper that may launch kernels which it does not name."""

from __future__ import annotations

import ast
import re

from kernmark.maps import LIBRARY_CALL, Site

_OPERATOR = re.compile(r"(?:torch\.ops\.\w+|extern_kernels|aten|inductor_ops|_quantized)\.(\w+)")
_LAUNCHING_METHODS = {
    "copy_",
    "zero_",
    "fill_",
    "clone",
    "contiguous",
    "to",
    "normal_",
    "uniform_",
    "sum",
    "amax",
    "amin",
    "prod",
}
# Operators that only change how a tensor is seen, or wait.
_SILENT_OPERATORS = {"view", "as_strided", "set_", "wait_tensor", "_alloc_from_pool", "view_as_real"}


def tensor_name(node: ast.expr) -> str | None:
    """`buf3` for `buf3`, `buf3[0]` or `reinterpret_tensor(buf3, ...)`."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Call(func=ast.Name(), args=[inner, *_]) | ast.Subscript(value=inner):
            return tensor_name(inner)
        case ast.Call(func=ast.Attribute(value=owner), args=arguments):
            is_operator = arguments and _OPERATOR.match(ast.unparse(node.func))
            return tensor_name(arguments[0] if is_operator else owner)
    return None


def tensor_names(nodes: list[ast.expr]) -> list[str]:
    flat = [item for node in nodes for item in (node.elts if isinstance(node, ast.Tuple | ast.List) else [node])]
    return list(dict.fromkeys(name for name in map(tensor_name, flat) if name))


def library_site(call: ast.Call, targets: list[ast.expr]) -> Site | None:
    """`targets` are the variables that the call's result is assigned to."""
    if operator := _OPERATOR.match(ast.unparse(call.func)):
        op = operator[1]
        in_place = call.args[:1] if op.endswith("_") else []
    elif isinstance(call.func, ast.Attribute) and call.func.attr in _LAUNCHING_METHODS:
        op = call.func.attr
        in_place = [call.func.value]
    elif isinstance(call.func, ast.Attribute) and ast.unparse(call.func).startswith("torch._"):
        # Higher-order operators, such as the one that runs a random op from a saved state.
        if not ast.unparse(call.func).startswith(("torch._prims.", "torch._higher_order_ops.", "torch._scaled_")):
            return None
        op, in_place = call.func.attr, []
    else:
        return None
    if op in _SILENT_OPERATORS:
        return None
    outputs = [keyword.value for keyword in call.keywords if keyword.arg == "out"]
    return Site(LIBRARY_CALL, buffers=tensor_names(outputs or targets or in_place), ops=[op])
