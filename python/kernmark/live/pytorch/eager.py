"""Starts the tracker in shim/pytorch, which labels what PyTorch runs outside compiled code, and around it."""

from __future__ import annotations

import atexit
import enum
import inspect
import os
import sys
import sysconfig
import tempfile
from typing import Any

from kernmark import shim
from kernmark.live import engines
from kernmark.live.output import say_once, warn_on_error
from kernmark.live.pytorch import call_lines
from kernmark.live.pytorch.allocator import follow_allocator
from kernmark.live.pytorch.grad_scaler import count_skipped_updates

_OFF = "eager PyTorch code is not labelled"
_NO_OP_HOOKS = "eager launches get no op or source line, and backward gets no modules"
_NO_ALLOCATOR_HOOKS = "the memory profile has PyTorch's segments, and not its tensors"
_SWITCH = dict.fromkeys(("on", "1", "true", "yes"), True) | dict.fromkeys(("off", "0", "false", "no"), False)


class Role(enum.IntEnum):
    """As in shim/pytorch/settings.hpp."""

    COMPILER = enum.auto()
    COMPILED_CALL = enum.auto()
    GRAPH_CAPTURE = enum.auto()
    SETUP = enum.auto()
    CHECKPOINT = enum.auto()
    BACKWARD = enum.auto()
    OPTIMIZER = enum.auto()
    COMMUNICATION = enum.auto()
    INPUT = enum.auto()
    SAMPLING = enum.auto()


#: PyTorch's own files or folders that say what a launch is for, and after a colon a single function in one.
_ROLES = {
    Role.COMPILER: (
        "_dynamo/convert_frame.py:_compile",
        "_inductor/compile_fx.py:compile_fx",
        "_inductor/compile_fx.py:compile_fx_inner",
    ),
    Role.COMPILED_CALL: ("_dynamo/eval_frame.py",),
    Role.GRAPH_CAPTURE: ("_inductor/cudagraph_trees.py", "cuda/graphs.py:capture_begin"),
    Role.SETUP: ("nn/init.py", "nn/modules/module.py:_apply", "nn/modules/module.py:load_state_dict"),
    Role.CHECKPOINT: ("utils/checkpoint.py",),
    Role.BACKWARD: ("autograd/__init__.py:backward", "autograd/__init__.py:grad"),
    Role.OPTIMIZER: ("optim/", "nn/utils/clip_grad.py", "amp/grad_scaler.py"),
    Role.COMMUNICATION: (
        "distributed/distributed_c10d.py",
        "distributed/algorithms/ddp_comm_hooks/",
        "distributed/fsdp/_fully_shard/_fsdp_collectives.py",
        "distributed/fsdp/_fully_shard/_fsdp_param_group.py",
        "distributed/fsdp/_flat_param.py",
        "distributed/fsdp/_runtime_utils.py",
        "distributed/utils.py:_sync_module_states",
        "nn/parallel/distributed.py:_sync_module_buffers",
    ),
}


def install() -> None:
    """A process that never uses CUDA, such as one of Inductor's workers, pays nothing."""
    with warn_on_error(_OFF):
        if shim.library() and sys.modules["torch"].version.cuda:
            sys.modules["torch"].cuda._lazy_call(_start)


def _start() -> None:
    with warn_on_error(_OFF):
        if not _is_wanted() or not (services := shim.library().kernmark_services()):
            return
        tracker = load_tracker()
        tracker.start({"shim": services, **_facts_of(sys.modules["torch"]), **_paths(sys.modules["torch"])})
        atexit.register(tracker.stop)
        count_skipped_updates(sys.modules["torch"], tracker)
        with warn_on_error(_NO_ALLOCATOR_HOOKS, costs_labels=False):
            follow_allocator(sys.modules["torch"], tracker)


def _is_on(variable: str, default: bool) -> bool:
    setting = os.environ.get(variable, "").strip().lower()
    if setting and setting not in _SWITCH:
        say_once(f'{variable} must be "on" or "off", not "{setting}"', costs_labels=False)
    return _SWITCH.get(setting, default)


def _is_wanted() -> bool:
    return _is_on("KERNMARK_EAGER", True) and shim.shows_any("program", "phase", "scope", "buffer")


def load_tracker() -> Any:
    """It reads CPython's private frames, so it must first give the same answers as Python itself."""
    tracker = shim.extension("kernmark_pytorch")
    if not tracker.knows_python(sys.version_info.minor) or not _Probe().agrees_with(tracker):
        raise RuntimeError(f"kernmark cannot read the stack of Python {sys.version.split()[0]}")
    return tracker


class _Probe:
    def agrees_with(self, tracker: Any) -> bool:
        # This makes `self` a cell, and puts a native function between two frames.
        return all(map(lambda _: self._compare(tracker), [0]))  # noqa: C417

    def _compare(self, tracker: Any) -> bool:
        # Asking for the frames makes their objects, so that comes first. Both calls must be on one line.
        frames, found = inspect.stack(0)[:3], tracker.stack()[:3]
        selves = [self, None, self]
        expected = [
            (each.frame.f_code, each.lineno, its_self, id(each.frame))
            for each, its_self in zip(frames, selves, strict=True)
        ]
        return bool(found == expected)


def _facts_of(torch: Any) -> dict[str, Any]:
    from kernmark.live.pytorch.fx_origins import WRAPPED_MODULE
    from kernmark.live.pytorch.hooks import OP_HOOKS, address, built_for

    install_op_hooks = 0
    with warn_on_error(_NO_OP_HOOKS):
        install_op_hooks = address(built_for(torch, OP_HOOKS), "kernmark_install_op_hooks")
    wants_shapes = _is_on("KERNMARK_SHAPES", False) and shim.shows_any("buffer")
    return {
        "install_op_hooks": install_op_hooks,
        "wants_shapes": wants_shapes,
        "learns_ops": bool(install_op_hooks) and not wants_shapes and _is_on("KERNMARK_LEARN_OPS", True),
        "is_grad_enabled": address(torch._C.__file__, "_ZN3c108GradMode10is_enabledEv"),
        "backward_pass": address(torch._C.__file__, "_ZN5torch8autograd25get_current_graph_task_idEv"),
        "module_type": torch.nn.Module,
        "optimizer_type": torch.optim.Optimizer,
        "parallel_types": [torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel],
        "wrapped_names": list(WRAPPED_MODULE),
    }


def _paths(torch: Any) -> dict[str, Any]:
    pytorch = os.path.dirname(torch.__file__) + os.sep
    standard = sysconfig.get_path("stdlib") + os.sep
    own = os.path.dirname(shim.__file__) + os.sep
    cache = os.environ.get("TORCHINDUCTOR_CACHE_DIR")
    generated = os.path.abspath(cache) + os.sep if cache else os.path.join(tempfile.gettempdir(), "torchinductor_")
    roles = [(pytorch, role, places) for role, places in _ROLES.items()]
    for folder, layout in engines.installed().items():
        roles += [(folder, Role.INPUT, layout.input), (folder, Role.SAMPLING, layout.sampling)]
    return {
        "engine_paths": list(engines.installed()),
        "model_paths": list(engines.model_paths()),
        "call_lines": call_lines.BY_CLASS,
        "internal_paths": [pytorch, standard, own, generated, "<eval_with_key>", "<frozen "],
        "package_paths": [standard + "site-packages", standard + "dist-packages"],
        "current_folder": os.path.join(os.getcwd(), ""),
        "rules": [
            (folder + file, function, role)
            for folder, role, places in roles
            for file, _, function in (place.partition(":") for place in places)
        ],
    }
