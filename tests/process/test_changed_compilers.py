"""The live emitters in compilers whose private names have changed."""

import sys

import pytest

pytestmark = pytest.mark.plain_build

JAX, TRITON, INDUCTOR = "jax._src.compiler", "triton.compiler.compiler", "torch._inductor.codecache"


@pytest.mark.parametrize(
    ("module", "source", "use"),
    [
        (JAX, "", "'works'"),
        (JAX, "def backend_compile_and_load(options): return options", "m.backend_compile_and_load(options='works')"),
        (JAX, "backend_compile_and_load = print\ndef _cache_read(): return None", "m._cache_read() or 'works'"),
        (TRITON, "class CompiledKernel: pass", "'works'"),
        (TRITON, "class CompiledKernel:\n  def _init_handles(self, x): return x", "m.CompiledKernel()._init_handles('works')"),
        (TRITON, "class CompiledKernel:\n  __slots__ = ()\n  def _init_handles(self): return 'works'", "m.CompiledKernel()._init_handles()"),
        (INDUCTOR, "class PyCodeCache: pass", "'works'"),
    ],
)  # fmt: skip
def test_the_program_runs_on_with_one_message(build, tmp_path, module, source, use):
    file = tmp_path / f"{module.replace('.', '/')}.py"
    file.parent.mkdir(parents=True)
    file.write_text(source)
    command = [sys.executable, "-c", f"import {module} as m; print({use})"]
    result = build.kernmark("run", "--profiler=none", "--", *command, cwd=tmp_path)
    assert result.stdout == "works\n"
    assert [line.startswith("kernmark: ") for line in result.stderr.splitlines()] == [True]


def test_a_module_that_is_in_mid_import_is_hooked_when_it_has_finished(build, tmp_path):
    """In PyTorch 2.11, importing `compile_fx` first starts the emitter before that module has its functions."""
    (tmp_path / "torch/_inductor").mkdir(parents=True)
    (tmp_path / "torch/_inductor/codecache.py").write_text(
        "class PyCodeCache:\n  load_by_key_path = classmethod(lambda *_: None)"
    )
    (tmp_path / "torch/_inductor/compile_fx.py").write_text(
        "import torch._inductor.codecache\ndef compile_fx(graph, inner_compile=None): pass"
    )
    script = "from torch._inductor.compile_fx import compile_fx; print(hasattr(compile_fx, '__wrapped__'))"
    assert build.kernmark("run", "--profiler=none", "--", sys.executable, "-c", script, cwd=tmp_path).stdout == "True\n"
