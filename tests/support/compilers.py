"""Runs the real compilers with no GPU, in the environments that scripts/setup-compilers made."""

import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

from support.build import ROOT, run
from support.puppet import Outcome

CALLER = 7
PROGRAMS = ROOT / "tests/compilers/programs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernmark"
#: Without cached bytecode, importing a compiler takes longer than the rest of a test.
PYTHON_SETTINGS = {"PYTHONDONTWRITEBYTECODE": None, "PYTHONWARNINGS": "ignore"}


def releases_of(package):
    return sorted((ROOT / ".deps/compilers").glob(f"{package}-*")) or [None]


def python_in(environment):
    if environment is None:
        pytest.skip("needs the compilers from scripts/setup --all")
    return environment / "bin/python"


class Launches(Outcome):
    def __init__(self, result, journal):
        super().__init__(result, journal)
        self.folder = journal.with_suffix("")
        self.messages = [line for line in self.messages if line.startswith("kernmark:")]

    def programs(self):
        """Those of the maps that the live emitters wrote."""
        maps = (json.loads(path.read_text()) for path in sorted(self.folder.glob("maps/*.json")))
        return [program for each in maps for program in each.get("programs", [])]

    def by_case(self):
        """The label and kernel of each launch, under the range that the program had open on any of its threads."""
        cases, stacks, case = defaultdict(list), defaultdict(list), None
        for event in self.events:
            is_ours = event.domain == "kernmark"
            if event.kind == "push" and is_ours:
                stacks[event.thread].append("" if event.field("category") == CALLER else event.text)
            elif event.kind == "pop" and is_ours:
                stacks[event.thread].pop()
            elif event.kind in ("push", "pop"):
                case = event.text or None
            elif event.kind == "launch" and case:
                cases[case].append(("/".join(filter(None, stacks[event.thread])), event.text))
        return cases


class NullGpu:
    """A PyTorch for CUDA that runs on the stand-in driver. See tests/standin/null_gpu.cpp."""

    def __init__(self, build, python, folder, is_sanitized=False):
        self.build = build
        self.command = build.command
        self.python = python
        self.standin = build.folder / "tests/standin"
        (packages,) = python.parent.parent.glob("lib/python*/site-packages")
        self.versions = {
            name: tuple(map(int, next(packages.glob(f"{name}-*")).name.split("-")[1].split(".")[:2]))
            for name in ("torch", "triton")
        }
        places = ("nvidia/cu13/include", "nvidia/cuda_runtime/include", "triton/backends/nvidia/include")
        library = folder / "libnull_gpu.so"
        source = ROOT / "tests/standin/null_gpu.cpp"
        run(["g++", "-std=c++20", "-shared", "-fPIC", *(f"-I{packages / p}" for p in places), source, "-o", library])
        # Python is not built with ASan, so its runtime must come first, and the C++ runtime that it hooks with it.
        first = ("libasan.so", "libstdc++.so") if is_sanitized else ()
        runtimes = [run(["g++", f"-print-file-name={name}"]).stdout.strip() for name in first]
        self.environment = {
            # So that ASan sees each of Python's objects.
            "PYTHONMALLOC": "malloc" if is_sanitized else None,
            "LD_LIBRARY_PATH": self.standin,
            "LD_PRELOAD": ":".join([*runtimes, str(library)]),
            "KERNMARK_CUPTI": self.standin / "libcupti.so.13",
            "PYTHONPATH": PROGRAMS / "startup",
            "TORCHINDUCTOR_COMPILE_THREADS": 1,
            # Sharing them needs NVML.
            "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": 0,
            # Triton's binaries take most of the time, and kernmark has no part in them.
            "TRITON_CACHE_DIR": CACHE / "triton",
            **PYTHON_SETTINGS,
        }
        # Otherwise the first test to run would get a message about it.
        compile_hooks = "import torch; from kernmark.live.pytorch import hooks; "
        compile_hooks += "[hooks.built_for(torch, source) for source in (hooks.OP_HOOKS, hooks.ALLOCATOR_HOOKS)]"
        run([python, "-c", compile_hooks], PYTHON_SETTINGS | {"PYTHONPATH": ROOT / "python"})

    def run(self, folder, name, *arguments, with_kernmark=True, profiler="none", flags=(), check=True, **variables):
        """Inductor's cache is the folder's `cache`, and the run's own folder is `name`."""
        journal = folder / f"{name}.journal"
        env = self.environment | {"TORCHINDUCTOR_CACHE_DIR": folder / "cache", "KERNMARK_TEST_JOURNAL": journal}
        if profiler == "none":
            env["NVTX_INJECTION64_PATH"] = self.standin / "libnvtx_tool.so"
        prefix = [self.command, "run", "--profiler", profiler, *flags, "-o", name, "--"] if with_kernmark else []
        return Launches(
            run([*prefix, self.python, *arguments], env | variables, check, cwd=folder, timeout=900), journal
        )
