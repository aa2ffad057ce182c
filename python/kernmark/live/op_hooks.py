"""Gets op_hooks.cpp as a library for the user's PyTorch: from the wheel if that has one, or else by compiling it."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from kernmark.messages import say

SOURCE = Path(__file__).with_suffix(".cpp")
#: Only the wheel has this. Its libraries link to PyTorch, so auditwheel would refuse them outside an archive.
PREBUILT = SOURCE.with_suffix(".zip")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernmark/op-hooks"


def prebuilt_name(commit: str, has_cxx11_abi: bool) -> str:
    return f"{commit}-{has_cxx11_abi:d}.so"


def compiler_flags(package: Path, has_cxx11_abi: bool) -> list[str]:
    # PyTorch's releases are built with NDEBUG, and RecordFunction has another layout without it.
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={has_cxx11_abi:d}"
    return ["-std=c++2a", "-O2", "-fPIC", "-fvisibility=hidden", "-DNDEBUG", abi, f"-isystem{package}/include"]


def flags_for(torch: Any) -> list[str]:
    return compiler_flags(_folder_of(torch), torch.compiled_with_cxx11_abi())


def built_for(torch: Any) -> Path:
    """The library, from the cache if it is there. Ranks that start together make it once."""
    facts = [torch.__version__, torch.version.git_version, platform.machine(), platform.libc_ver()]
    sources = SOURCE.read_bytes() + SOURCE.with_suffix(".h").read_bytes()
    library = cache_folder() / f"{hashlib.sha256(repr(facts).encode() + sources).hexdigest()[:16]}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with library.with_suffix(".lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            if not library.exists():
                partial = library.with_suffix(".part")
                _unpack_or_compile(torch, partial)
                partial.replace(library)
    return library


def _folder_of(torch: Any) -> Path:
    return Path(torch.__file__).parent


def _unpack_or_compile(torch: Any, library: Path) -> None:
    name = prebuilt_name(torch.version.git_version, torch.compiled_with_cxx11_abi())
    if PREBUILT.exists() and (prebuilt := zipfile.Path(PREBUILT, name)).exists():
        library.write_bytes(prebuilt.read_bytes())
    else:
        _compile(torch, library)


def _compile(torch: Any, library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(f"they need a C++ compiler once, and {compiler[0]} was not found; install it, or set CXX")
    say(f"compiling the op hooks for PyTorch {torch.__version__}; this happens once")
    log = library.with_suffix(".log")
    link = ["-shared", f"-L{_folder_of(torch)}/lib", "-ltorch_cpu", "-lc10"]
    with log.open("w") as output:
        command = [*compiler, *flags_for(torch), str(SOURCE), *link, "-o", str(library)]
        status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False).returncode
    if status != 0:
        raise RuntimeError(f"{compiler[0]} could not compile the op hooks; see {log}")
