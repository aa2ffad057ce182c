"""The live emitters, which write maps while the program compiles and loads its kernels."""

from __future__ import annotations

import importlib
import os
import sys

from kernmark.live.imports import after_import, watch

#: The compiler's module that each emitter waits for, so that nothing is imported for its sake.
_EMITTERS = {
    "torch._inductor.codecache": "pytorch.inductor",
    "jax._src.compiler": "xla",
    "triton.compiler.compiler": "triton",
    "dace.codegen.compiler": "dace",
    "iree.runtime": "iree",
    "vllm.v1.worker.gpu_worker": "engines.vllm",
    "sglang.srt.managers.scheduler": "engines.sglang",
}
#: The other modules that the emitters hook. One of them may be in mid-import when its emitter starts.
_HOOKED = (
    "torch._dynamo.output_graph",
    "torch._dynamo.backends.distributed",
    "torch._inductor.compile_fx",
    "torch._inductor.scheduler",
)
_is_enabled = False


def enable(folder: str | os.PathLike[str] | None = None) -> None:
    """Switches the live emitters on; `kernmark run` does so for you. Call it before the first compiled call.

    Maps go to `folder`; by default to the first folder in KERNMARK_MAP, or else to a temporary one.
    """
    global _is_enabled
    if folder is not None:
        os.environ["KERNMARK_LIVE_MAPS"] = os.path.abspath(folder)
    if _is_enabled:
        return
    _is_enabled = True
    for module in _HOOKED:
        watch(module)
    for module, emitter in _EMITTERS.items():
        after_import(module, lambda emitter=emitter: _install(emitter))  # type: ignore[misc]
    after_import("torch", _follow_eager_code)
    if is_on_in_shim("KERNMARK_CALLERS") or is_on_in_shim("KERNMARK_HOST_SAMPLES"):
        importlib.import_module("kernmark.live.callers").install(for_sampler=is_on_in_shim("KERNMARK_HOST_SAMPLES"))


def is_on_in_shim(variable: str, default: bool = False) -> bool:
    """For a switch that the shim reads too, and complains about."""
    return {"on": True, "1": True, "off": False, "0": False}.get(os.environ.get(variable, "").strip().lower(), default)


def _follow_eager_code() -> None:
    from kernmark.live.pytorch import eager

    eager.install()


def _install(module_name: str) -> None:
    from kernmark.live.output import leave_note, note_version, warn_on_error
    from kernmark.versions import TESTED

    emitter = module_name.rpartition(".")[2]
    with warn_on_error(f"the {emitter} emitter is off"):
        compiler = TESTED[emitter]
        # JAX is still being imported, and has its version only in a module of its own.
        module = sys.modules.get(f"{compiler.package}.version") or sys.modules.get(compiler.package)
        version = str(getattr(module, "__version__", ""))
        note_version(compiler.name, version)
        if version and (doubt := compiler.doubt_about(version)):
            leave_note(compiler.name, f"{compiler.name} {version} is {doubt}")
        importlib.import_module(f"kernmark.live.{module_name}").install()
