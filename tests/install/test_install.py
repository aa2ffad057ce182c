"""Each way to install, used outside the checkout. `scripts/test-builds install` runs these."""

import functools
import os
import platform
import re
import shutil
import sys
import zipfile

import pytest

from support.build import FIXTURES, ROOT, Build, run
from support.compilers import PROGRAMS, NullGpu, python_in, releases_of
from support.explanation import explained
from support.launches import column, exported
from support.puppet import Puppet
from support.pythons import each_python
from support.recording import counts

MESON = shutil.which("meson", path=f"{ROOT}/.deps/venv/bin:{os.environ['PATH']}")


def installed_in_venv(wheel, folder, python=sys.executable):
    run([python, "-m", "venv", folder])
    run([folder / "bin/python", "-m", "pip", "install", "--no-index", wheel], {"PATH": folder / "bin"})
    return folder


@functools.cache
def manylinux_wheel():
    run([ROOT / "scripts/wheel"], timeout=2400)
    return max(ROOT.glob("dist/kernmark-*.whl"), key=os.path.getmtime)


def from_the_wheel(build, folder):
    return installed_in_venv(manylinux_wheel(), folder)


def from_git_with_clang(build, folder):
    """`pip install` of a folder or a URL builds this same wheel, so one build stands for all three ways."""
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder.parent, f"git+{ROOT.as_uri()}"]
    run(command, {"CC": "ccache clang-22", "CXX": "ccache clang++-22"}, timeout=2400)
    (wheel,) = folder.parent.glob("kernmark-*-linux_*.whl")
    return installed_in_venv(wheel, folder)


def from_meson(build, folder):
    run([MESON, "install", "-C", build.folder, "--destdir", folder])
    return folder / "usr/local"


@pytest.fixture(scope="module", params=[from_meson, from_the_wheel, from_git_with_clang])
def prefix(request, build, tmp_path_factory):
    return request.param(build, tmp_path_factory.mktemp("install") / "my prefix")


def test_the_command_finds_its_libraries_and_its_package(prefix, build, tmp_path):
    installed = Build(prefix / "bin")
    shim = installed.kernmark("--preload-path").stdout.strip()
    assert shim.startswith(str(prefix))
    assert os.path.exists(shim.replace(".so", "_patcher.so"))
    assert installed.kernmark("--version").stdout == build.kernmark("--version").stdout
    assert '"forward"' in installed.kernmark("map", "inductor", FIXTURES / "inductor", cwd=tmp_path).stdout

    puppet = Puppet(build, tmp_path)
    script = f"import kernmark, os; print(kernmark.__file__, flush=True); os.execv({str(puppet.command('')[0])!r}, 'p init scope=s {{ a }}'.split())"
    command = ["run", "--profiler=cupti", "--", sys.executable, "-c", script]
    result = installed.kernmark(*command, cwd=tmp_path, env=puppet.environment(preload=[]))
    assert result.stdout.startswith(str(prefix))
    assert counts(installed, tmp_path / "kernmark-out") == {"s/a": 1}


def test_a_program_is_labelled_explained_and_exported(prefix, build, tmp_path):
    """Call stacks need libdw, and the export needs SQLite."""
    installed, puppet = Build(prefix / "bin"), Puppet(build, tmp_path)
    env = puppet.environment(preload=[], callers="on", granularity="buffer")
    installed.kernmark("run", "--profiler=cupti", "-o", tmp_path / "out", puppet.programs / "solver", "solve", env=env)
    launches = exported(installed, tmp_path / "out")
    assert any(scope.endswith("multigrid::Level::smooth") for scope in column(launches, "scope"))
    assert any(source.split("/")[-1].startswith("solver.cpp:") for source in column(launches, "source"))
    assert explained(installed, tmp_path / "out")["account"]["compute_ns"] > 0


def can_follow_eager_code(prefix, python, folder):
    script = """
from kernmark.live.pytorch import eager, hooks
print(eager.load_tracker().__name__, hooks.ALLOCATOR_HOOKS.is_file(), hooks.OP_HOOKS.with_suffix(".h").is_file())"""
    result = Build(prefix / "bin").kernmark("run", "--profiler=none", "--", python, "-c", script, cwd=folder)
    return result.stdout == "kernmark_pytorch True True\n"


def test_eager_code_can_be_followed(prefix, tmp_path):
    assert can_follow_eager_code(prefix, sys.executable, tmp_path)


@each_python
def test_the_wheel_serves_each_python(python, tmp_path):
    prefix = installed_in_venv(manylinux_wheel(), tmp_path / "venv", python)
    assert can_follow_eager_code(prefix, prefix / "bin/python", tmp_path)


@pytest.mark.parametrize("release", releases_of("torch"), ids=lambda path: path and path.name)
def test_the_wheel_labels_eager_ops_with_no_compiler(build, release, tmp_path):
    pytorch = NullGpu(build, python_in(release), tmp_path)
    pytorch.command = installed_in_venv(manylinux_wheel(), tmp_path / "venv") / "bin/kernmark"
    outcome = pytorch.run(
        tmp_path, "out", PROGRAMS / "eager.py", "plain", XDG_CACHE_HOME=tmp_path, CXX="no-such-compiler"
    )
    assert outcome.messages == []
    labels = {label for label, kernel in outcome.by_case()["plain"] if kernel == "gemm"}
    assert {"Stack/forward/layers.1/up/linear", "Stack/backward/layers.1/up/mm"} <= labels


def test_the_wheel_has_its_licence_expression_and_pytorchs_notice():
    (notes,) = (each for each in zipfile.Path(manylinux_wheel()).iterdir() if each.name.endswith(".dist-info"))
    assert "License-Expression: Apache-2.0" in (notes / "METADATA").read_text(encoding="utf-8")
    assert b"PyTorch" in (notes / "licenses/pytorch").read_bytes()


def test_the_wheel_has_every_library_and_needs_only_glibc_2_28_and_zlib(build, tmp_path):
    tools, tag = ROOT / ".deps/manylinux", f"manylinux_2_28_{platform.machine()}"
    assert manylinux_wheel().name.endswith(f"-cp310-abi3-{tag}.whl")
    assert f'platform tag: "{tag}"' in " ".join(
        run([tools / "bin/auditwheel", "show", manylinux_wheel()]).stdout.split()
    )

    (native,) = installed_in_venv(manylinux_wheel(), tmp_path / "venv").glob("lib/*/site-packages/kernmark/native")
    assert {file.name for file in native.iterdir()} == {"kernmark", *(file.name for file in build.folder.glob("*.so"))}
    needed = re.findall(r"(\S+) => (\S+)", run(["ldd", *native.iterdir()]).stdout)
    from_the_system = {name.partition(".")[0] for name, path in needed if not path.startswith(str(tmp_path))}
    assert from_the_system <= {"libc", "libm", "libdl", "libpthread", "librt", "libz"}

    (glibc,) = tools.glob("*/sysroot/lib64")
    on_old_glibc = [glibc / "ld-2.28.so", "--library-path", f"{glibc}:{tools}/lib", native / "kernmark"]
    assert "compute" in run([*on_old_glibc, "explain", FIXTURES / "recordings/format-2-gemm.kmrec"]).stdout


def test_a_program_builds_against_it(prefix, tmp_path):
    if (prefix / "pyvenv.cfg").exists():
        script = "import kernmark; print(kernmark.__path__[0] + '/include')"
        flags = ["-I" + run([prefix / "bin/python", "-c", script], cwd=tmp_path).stdout.strip()]
    else:
        (found,) = prefix.rglob("kernmark.pc")
        (tmp_path / "prefix").symlink_to(prefix)
        query = ["pkg-config", "--define-variable=prefix=prefix", "kernmark"]
        flags = run([*query, "--cflags", "--libs"], {"PKG_CONFIG_PATH": found.parent}).stdout.split()
        preload = run([*query, "--variable=preload"], {"PKG_CONFIG_PATH": found.parent}).stdout.strip()
        assert (tmp_path / preload).is_file()
    (tmp_path / "app.c").write_text("#include <kernmark/kernmark.h>\nint main(void) { return !kernmark_version(); }")
    run(["cc", "app.c", *flags], cwd=tmp_path)
    assert run(["./a.out"], cwd=tmp_path, check=False).returncode == 1
    Build(prefix / "bin").kernmark("run", "--profiler=none", "./a.out", cwd=tmp_path)
