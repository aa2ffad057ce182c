"""Where an FX node came from: its module and its source line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from kernmark.emitters.files import source_line

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
# The names under which Dynamo knows the module that was compiled.
_ROOTS = {"self", "fn", "mod", "args"}
_NOT_NAMES = {"L", "G", "getattr", "_modules", "_orig_mod", "__self__"}


class Origin(NamedTuple):
    #: Such as "layers.7.mlp"; empty for the compiled function itself.
    module: str
    source: str


def module_path(expression: str) -> str:
    """ "layers.7" for `L['self'].layers[7]`, `L['self']._modules['layers']._modules['7']` and the like."""
    names = [
        name for name in re.findall(r"[\w-]+", re.sub(r"\[slice\([^)]*\)\]", "", expression)) if name not in _NOT_NAMES
    ]
    return ".".join(names[1:] if names and names[0] in _ROOTS else names)


def scope_of(modules: Iterable[str]) -> list[str]:
    """The module that holds them all, with each index beside its container: ["layers.7", "mlp"]."""
    shared = ".".join(os.path.commonprefix([module.split(".") for module in modules]))
    return re.findall(r"[^.]+(?:\.\d+(?=\.|$))?", shared)


def origin_of(node: Any) -> Origin | None:
    """None for a node that a compiler pass made up. A backward node has its forward node's origin."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    # Autograd's sums of gradients have a line but no module, and would take it from all that is fused with them.
    if not stack and (not frames or node.meta.get("is_gradient_acc")):
        return None
    own_frames = [frame for frame in frames if f"{os.sep}torch{os.sep}" not in frame[0].rsplit("-packages", 1)[-1]]
    source = source_line(*((own_frames or frames)[-1])) if frames else ""
    return Origin(module_path(list(stack.values())[-1][0]) if stack else "", source)
