"""Sorts the calls in a wrapper that are not to its own kernels: those that may launch, and those that cannot."""

from __future__ import annotations

import ast
import re
from enum import Enum, auto
from typing import NamedTuple

_OPERATOR = re.compile(r"(?:torch\.ops\.(\w+)|(extern_kernels|aten|inductor_ops|_quantized))\.(\w+)")
# PyTorch's functions outside `torch.ops` that launch, and older spellings of higher-order operators.
_LAUNCHING_FUNCTION = re.compile(
    r"torch\.(_prims\.|_higher_order_ops\.|_scaled_|_C\._nn\.|(stack|cat|zeros|ones|full)$)"
)
_LAUNCHING_METHODS = {
    *("copy_", "zero_", "fill_", "normal_", "uniform_", "clone", "contiguous", "to"),
    *("sum", "amax", "amin", "prod", "isnan", "isinf", "any"),
}

#: ATen's operators that only change how a tensor is seen.
VIEW_OPERATORS = {
    *("_conj", "_fw_primal", "_indices", "_make_dual", "_neg_view", "_nested_get_values", "_nested_view_from_buffer"),
    *("_nested_view_from_jagged", "_reshape_alias", "_unsafe_view", "_values", "alias", "as_strided", "as_strided_"),
    *("ccol_indices", "chunk", "col_indices", "crow_indices", "detach", "diagonal", "expand", "imag", "indices"),
    *("lift_fresh", "narrow", "permute", "real", "reshape", "row_indices", "select", "slice", "slice_inverse", "split"),
    *("split_with_sizes", "squeeze", "t", "transpose", "unbind", "unfold", "unsqueeze", "values", "view"),
    *("view_as_complex", "view_as_real"),
}
_SILENT_OPERATOR = re.compile(
    r"(new_)?empty(_like|_strided|_permuted)?|set_|resize_|resize_storage_bytes_|_alloc_from_pool|_reinterpret_tensor"
    r"|sym_\w+|_assert_scalar|_assert_tensor_metadata|_local_scalar_dense|item|_print|_(make|sink)_tokens?"
    r"|wait_tensors?|record_stream"
)
_SILENT_NAMESPACES = {"streams", "profiler"}
_BUILT_IN_NAMESPACES = {"aten", "prims", "inductor", "inductor_ops", "_c10d_functional"}

_SILENT_FUNCTION = re.compile(
    r"assert_\w+|(tracked_)?empty_strided\w*|reinterpret_tensor|alloc_from_pool|get_raw_stream|c_void_p|grid"
    # This one launches only for an input that is misaligned, which a site would claim of every call.
    r"|copy_if_misaligned|copy_misaligned"
    r"|_get_stream_by_index|get_external_object_by_index|record_function|start_graph|end_graph|run_intermediate_hooks"
    r"|track_tensor|check_memory_step|_print_debugging_tensor_value_info|nvtx\.\w+|math\.\w+|\w+Error"
    r"|abs|bool|float|globals|int|isinstance|len|list|max|min|pow|print|range|round|slice|tuple"
    r"|torch\.(cuda\.[\w.]+|_C\._profiler\.\w+|Event|Stream|device|empty\w*|sym_\w+|_sym_\w+|_check|i?finfo|iinfo|save)"
    r"|[\w.]+\.(create_\dd_tma_descriptor|from_tensor)"
)
_SILENT_METHODS = {
    *("size", "stride", "storage_offset", "numel", "data_ptr", "item", "as_strided", "view", "unsqueeze", "is_integer"),
    *("clear", "append", "extend", "values", "record", "wait", "synchronize", "wait_stream", "wait_event"),
    *("record_event", "record_stream"),
}
_SYMBOL = re.compile(r"(s|u|ps|zuf?)\d+|\w+numel")


class Effect(Enum):
    NOTHING = auto()
    #: One of PyTorch's own operators, which runs on the device of its result.
    OPERATOR = auto()
    #: Any other call that may launch, wherever it stands.
    MAY_LAUNCH = auto()
    UNKNOWN = auto()


class LibraryCall(NamedTuple):
    effect: Effect
    op: str = ""
    #: The tensors that it writes in place.
    outputs: tuple[ast.expr, ...] = ()


def tensor_name(node: ast.expr) -> str | None:
    """`buf3` for `buf3`, `buf3[0]` or `reinterpret_tensor(buf3, ...)`."""
    match node:
        case ast.Name(id=name) if not _SYMBOL.fullmatch(name):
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


def library_call(call: ast.Call) -> LibraryCall:
    callee = ast.unparse(call.func)
    outputs = tuple(keyword.value for keyword in call.keywords if keyword.arg == "out")
    method = call.func.attr if isinstance(call.func, ast.Attribute) else None
    if (operator := _OPERATOR.match(callee)) and operator[1] != "higher_order":
        return _operator_call(operator, call.args, outputs)
    if operator or _LAUNCHING_FUNCTION.match(callee):
        # A higher-order operator, such as the one that replays dropout for a checkpoint, goes by the one it runs.
        for position, argument in enumerate(call.args):
            if isinstance(argument, ast.Attribute) and (wrapped := _OPERATOR.match(ast.unparse(argument))):
                return _operator_call(wrapped, call.args[position + 1 :], outputs)
        return LibraryCall(Effect.MAY_LAUNCH, method or callee, outputs)
    if _SILENT_FUNCTION.fullmatch(callee) or method in _SILENT_METHODS:
        return LibraryCall(Effect.NOTHING)
    if isinstance(call.func, ast.Attribute) and call.func.attr in _LAUNCHING_METHODS:
        return LibraryCall(Effect.MAY_LAUNCH, call.func.attr, (call.func.value,) if callee.endswith("_") else ())
    return LibraryCall(Effect.UNKNOWN, method or callee, outputs)


def _operator_call(operator: re.Match[str], arguments: list[ast.expr], outputs: tuple[ast.expr, ...]) -> LibraryCall:
    namespace, op = operator[1] or operator[2], operator[3]
    is_silent = op in VIEW_OPERATORS or _SILENT_OPERATOR.fullmatch(op)
    if namespace in _SILENT_NAMESPACES or (namespace in _BUILT_IN_NAMESPACES and is_silent):
        return LibraryCall(Effect.NOTHING, op)
    stays_on_device = namespace in ("aten", "extern_kernels", "mkldnn", "mkl") and "copy" not in op
    in_place = tuple(arguments[:1]) if op.endswith("_") else ()
    return LibraryCall(Effect.OPERATOR if stays_on_device else Effect.MAY_LAUNCH, op, outputs or in_place)
