"""Where an FX node came from: its module and its source line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from kernmark.emitters.files import source_line
from kernmark.live import engines

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
# The names under which Dynamo knows the module that was compiled.
_ROOTS = {"self", "fn", "mod", "args"}
#: The attributes in which PyTorch's wrappers keep the module that they wrap.
WRAPPED_MODULE = ("_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module")
_NOT_NAMES = {"L", "G", "getattr", "_modules", "__dict__", "__self__", *WRAPPED_MODULE}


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


def common_module(modules: Iterable[str]) -> str:
    """The innermost one that holds them all."""
    return ".".join(os.path.commonprefix([module.split(".") for module in modules]))


def scope_of(modules: Iterable[str]) -> list[str]:
    """The module that holds them all, with each index beside its container: ["layers.7", "mlp"]."""
    return re.findall(r"[^.]+(?:\.\d+(?=\.|$))?", common_module(modules))


def shared_path(modules: Iterable[str]) -> str:
    """What is true of code that may be running in any of the modules: "layers.mlp" for each layer's "layers.N.mlp"."""
    shared: list[str] = []
    lacks_number = False
    for names in zip(*(module.split(".") for module in set(modules)), strict=False):
        if len(set(names)) > 1 and all(name.isdigit() for name in names):
            lacks_number = True
        # A child's number must not pass for the number that was left out.
        elif len(set(names)) > 1 or (lacks_number and names[0].isdigit()):
            break
        else:
            shared.append(names[0])
            lacks_number = False
    return ".".join(shared)


def without_numbers(module: str) -> str:
    return shared_path([module, re.sub(r"(?<![^.])\d+(?![^.])", r"\g<0>0", module)])


def is_inside(module: str, outer: str) -> bool:
    return not outer or f"{module}.".startswith(f"{outer}.")


def origin_of(node: Any) -> Origin | None:
    """None for a node that a compiler pass made up. A backward node has its forward node's origin."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    # Autograd's sums of gradients have a line but no module, and would take it from all that is fused with them.
    if not stack and (not frames or node.meta.get("is_gradient_acc")):
        return None
    own_frames = [frame for frame in frames if f"{os.sep}torch{os.sep}" not in frame[0].rsplit("-packages", 1)[-1]]
    of_model = [frame for frame in own_frames if engines.defines_model(frame[0])]
    source = source_line(*((of_model or own_frames or frames)[-1])) if frames else ""
    # Hugging Face's `kernels` wraps plain functions in modules, which are globals of the file that defines them.
    paths = [path for path, *_ in (stack or {}).values() if "__import_" not in path]
    return Origin(module_path(paths[-1]) if paths else "", source)
