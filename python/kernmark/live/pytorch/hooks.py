"""Gets the hooks beside this file as libraries for the user's PyTorch: from the wheel, or else by compiling them."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from kernmark.messages import say

OP_HOOKS = Path(__file__).with_name("op_hooks.cpp")
ALLOCATOR_HOOKS = Path(__file__).with_name("allocator_hooks.cpp")
#: Only the wheel has this. Its libraries link to PyTorch, so auditwheel would refuse them outside an archive.
PREBUILT = Path(__file__).with_suffix(".zip")
_CACHED_NAME = "hooks.so"
_MFD_CLOEXEC = 1


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "kernmark/op-hooks"


def prebuilt_name(source: Path, commit: str, has_cxx11_abi: bool) -> str:
    return f"{source.stem}-{commit}-{has_cxx11_abi:d}.so"


def compiler_flags(package: Path, has_cxx11_abi: bool, is_debug: bool = False) -> list[str]:
    # RecordFunction has another layout without NDEBUG.
    defines = [f"-D_GLIBCXX_USE_CXX11_ABI={has_cxx11_abi:d}", *([] if is_debug else ["-DNDEBUG"])]
    return ["-std=c++2a", "-O2", "-fPIC", "-fvisibility=hidden", *defines, f"-isystem{package}/include"]


def flags_for(torch: Any) -> list[str]:
    flags = compiler_flags(_folder_of(torch), torch.compiled_with_cxx11_abi(), torch.version.debug)
    # conda keeps the libraries in its prefix, and there are the headers that PyTorch's own include.
    folders = [_own_library(torch).parents[1] / "include", *_cuda_headers(torch)]
    return [*flags, *(f"-isystem{folder}" for folder in folders)]


def _cuda_headers(torch: Any) -> list[Path]:
    """NVIDIA's wheels lack the folder crt, which Triton's has. Then come conda's, and a toolkit's."""
    packages, prefix = _folder_of(torch).parent, _own_library(torch).parents[1]
    folders = [*packages.glob("nvidia/cu*/include"), packages / "triton/backends/nvidia/include"]
    folders += [*prefix.glob("targets/*/include"), Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda") / "include"]
    return [folder for folder in folders if (folder / "cuda_runtime.h").exists()]


def built_for(torch: Any, source: Path) -> Path:
    """The library, as a file in memory: the cache may be read-only, or on a disk that runs no code."""
    name = prebuilt_name(source, torch.version.git_version, torch.compiled_with_cxx11_abi())
    library = (None if torch.version.debug else _member_of(PREBUILT, name)) or _cached_or_compiled(torch, source)
    # Python lacks os.memfd_create where it was built for an old glibc. It stays open, since the loader goes by paths.
    descriptor = ctypes.CDLL(None).memfd_create(f"kernmark_{source.stem}".encode(), _MFD_CLOEXEC)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(library)
    return Path(f"/proc/self/fd/{descriptor}")


def address(library: Path | str, symbol: str) -> int:
    return ctypes.cast(ctypes.CDLL(str(library))[symbol], ctypes.c_void_p).value or 0


def _folder_of(torch: Any) -> Path:
    return Path(torch.__file__).parent


def _own_library(torch: Any) -> Path:
    return (_folder_of(torch) / "lib/libc10.so").resolve()


def _member_of(archive: Path, name: str) -> bytes | None:
    """An archive has a checksum. Loading a library that was cut short would kill the program."""
    with contextlib.suppress(OSError, KeyError, EOFError, zipfile.BadZipFile), zipfile.ZipFile(archive) as opened:
        return opened.read(name)
    return None


def _cached_or_compiled(torch: Any, source: Path) -> bytes:
    """Ranks that start together compile it once."""
    # Builds that give no commit, such as conda's, differ in their libraries.
    build = [torch.__version__, torch.version.git_version, torch.version.debug, _own_library(torch).stat().st_size]
    facts = [*build, platform.machine(), platform.libc_ver()]
    sources = source.read_bytes() + source.with_suffix(".h").read_bytes()
    archive = cache_folder() / f"{hashlib.sha256(repr(facts).encode() + sources).hexdigest()[:16]}.zip"
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            archive.parent.mkdir(parents=True, exist_ok=True)
            fcntl.lockf(held.enter_context(archive.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        if library := _member_of(archive, _CACHED_NAME):
            return library
        library = _compiled(torch, source)
        with contextlib.suppress(OSError), zipfile.ZipFile(archive, "w") as opened:
            opened.writestr(_CACHED_NAME, library)
        return library


def _compiled(torch: Any, source: Path) -> bytes:
    hooks = source.stem.replace("_", " ")
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(f"they need a C++ compiler once, and {compiler[0]} was not found; install it, or set CXX")
    say(f"compiling the {hooks} for PyTorch {torch.__version__}; this happens once")
    link = ["-shared", f"-L{_folder_of(torch)}/lib", "-ltorch_cpu", "-lc10"]
    with tempfile.TemporaryDirectory(prefix="kernmark-") as folder:
        library = Path(folder) / _CACHED_NAME
        command = [*compiler, *flags_for(torch), str(source), *link, "-o", str(library)]
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
        )
        if result.returncode != 0:
            cause = next((line for line in result.stderr.splitlines() if "error" in line), result.stderr[-200:])
            raise RuntimeError(f"{compiler[0]} could not compile the {hooks}: {cause}")
        return library.read_bytes()
