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
