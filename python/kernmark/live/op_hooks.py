"""Compiles op_hooks.cpp against the user's PyTorch, once for each release of it."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from kernmark.messages import say

SOURCE = Path(__file__).with_suffix(".cpp")


def flags_for(torch: Any) -> list[str]:
    # PyTorch's releases are built with NDEBUG, and RecordFunction has another layout without it.
    abi = int(torch.compiled_with_cxx11_abi())
    return ["-std=c++2a", "-O2", "-DNDEBUG", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-isystem{_folder_of(torch)}/include"]


def built_for(torch: Any) -> Path:
    """The library, from the cache if it is there. Ranks that start together compile it once."""
    facts = [torch.__version__, torch.version.git_version, platform.machine(), platform.libc_ver()]
    sources = SOURCE.read_bytes() + SOURCE.with_suffix(".h").read_bytes()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernmark/op-hooks"
    library = folder / f"{hashlib.sha256(repr(facts).encode() + sources).hexdigest()[:16]}.so"
    if not library.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with library.with_suffix(".lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            if not library.exists():
                _compile(torch, library)
    return library


def _folder_of(torch: Any) -> Path:
    return Path(torch.__file__).parent


def _compile(torch: Any, library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(f"they need a C++ compiler once, and {compiler[0]} was not found; install it, or set CXX")
    say(f"compiling the op hooks for PyTorch {torch.__version__}; this happens once")
    part, log = library.with_suffix(".part"), library.with_suffix(".log")
    link = ["-shared", "-fPIC", "-fvisibility=hidden", f"-L{_folder_of(torch)}/lib", "-ltorch_cpu", "-lc10"]
    with log.open("w") as output:
        command = [*compiler, *flags_for(torch), str(SOURCE), *link, "-o", str(part)]
        status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False).returncode
    if status != 0:
        raise RuntimeError(f"{compiler[0]} could not compile the op hooks; see {log}")
    part.replace(library)
