import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.build import ROOT, Build
from support.gpu import NO_GPU
from support.nsys import Nsys

SANITIZED = ("address", "thread")


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", type=Path, help="the build folder to test")
    parser.addoption("--variant", help="how that build was made; see scripts/test-builds")
    parser.addoption("--python", default=sys.executable, help="a Python with compilers, for the tests on a GPU")
    parser.addoption("--nsys", help="the nsys to use; by default the one on PATH, or from scripts/setup")


def _applies(item, variant):
    if variant in SANITIZED and item.get_closest_marker("unsanitized"):
        return False
    if only := item.get_closest_marker("variants"):
        return variant in only.args
    return not (variant and (item.get_closest_marker("plain_build") or "nsys" in item.fixturenames))


def pytest_collection_modifyitems(config, items):
    """A test that belongs to another build is deselected, so that a skip always means that something is missing."""
    variant = config.getoption("--variant")
    config.hook.pytest_deselected(items=[item for item in items if not _applies(item, variant)])
    items[:] = [item for item in items if _applies(item, variant)]


def _refusing_skips(report):
    """CI installs all that the tests need, except for a GPU."""
    if os.environ.get("CI") and report.skipped and NO_GPU not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"CI is set, so only the lack of a GPU may skip a test: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refusing_skips((yield))


@pytest.fixture(autouse=True)
def _variant(request, monkeypatch, tmp_path_factory):
    """A sanitizer's report fails the test, whichever process made it."""
    variant = request.config.getoption("--variant")
    if variant:
        monkeypatch.setenv("PUPPET_VARIANT", variant)
    if variant == "aarch64":
        monkeypatch.setenv("PUPPET_EMULATOR", shutil.which("qemu-aarch64-static"))
        monkeypatch.setenv("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu")
    if variant not in SANITIZED:
        yield
        return
    reports = tmp_path_factory.mktemp("sanitizer")
    # The puppet leaks on purpose, so that exit handlers can launch.
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={reports}/asan:verify_asan_link_order=0:detect_leaks=0")
    monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={reports}/ubsan:halt_on_error=1")
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={reports}/tsan:die_after_fork=0:atexit_sleep_ms=0")
    yield
    assert [report.read_text() for report in reports.iterdir()] == []


@pytest.fixture(scope="session")
def build(request):
    folder = request.config.getoption("--build").resolve()
    assert (folder / "libkernmark.so").exists(), f"{folder} holds no build; run scripts/test"
    return Build(folder)


@pytest.fixture(scope="session")
def nsys(request):
    found = subprocess.run([ROOT / "scripts/find-nsys"], capture_output=True, text=True).stdout.strip()
    path = request.config.getoption("--nsys") or found
    if not path:
        pytest.skip("nsys is not installed")
    return Nsys(shutil.which(path) or path)


@pytest.fixture(scope="session")
def python_with(request):
    """Gives the Python to run a compiler with, or skips the test if that lacks the module."""
    python = request.config.getoption("--python")

    def having(module):
        if subprocess.run([python, "-c", f"import importlib.util as u; exit(not u.find_spec({module!r}))"]).returncode:
            pytest.skip(f"needs {module}; see --python")
        return python

    return having


@pytest.fixture(autouse=True, scope="session")
def _without_the_users_settings():
    for name in [name for name in os.environ if name.startswith("KERNMARK_")]:
        del os.environ[name]
