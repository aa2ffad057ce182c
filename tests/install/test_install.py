"""Each way to install, used outside the checkout. `scripts/test-builds install` runs these."""

import os
import shutil
import sys

import pytest

from support.build import FIXTURES, ROOT, Build, run
from support.puppet import Puppet
from support.recording import counts

MESON = shutil.which("meson", path=f"{ROOT}/.deps/venv/bin:{os.environ['PATH']}")


def from_git_through_a_wheel(build, folder):
    """`pip install` of a folder or a URL builds this same wheel, so one build stands for all three ways."""
    run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder.parent, f"git+{ROOT.as_uri()}"], timeout=1800)
    (wheel,) = folder.parent.glob("kernmark-*-linux_*.whl")
    run([sys.executable, "-m", "venv", folder])
    run([folder / "bin/pip", "install", wheel])
    return folder


def from_meson(build, folder):
    run([MESON, "install", "-C", build.folder, "--destdir", folder])
    return folder / "usr/local"


@pytest.fixture(scope="module", params=[from_meson, from_git_through_a_wheel])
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


def test_eager_code_can_be_followed(prefix, tmp_path):
    script = """
from kernmark.live import eager, op_hooks
print(eager.load_tracker().__name__, op_hooks.SOURCE.is_file(), op_hooks.SOURCE.with_suffix(".h").is_file())"""
    result = Build(prefix / "bin").kernmark("run", "--profiler=none", "--", sys.executable, "-c", script, cwd=tmp_path)
    assert result.stdout == "kernmark_pytorch True True\n"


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
