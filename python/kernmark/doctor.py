"""The compilers' part of `kernmark doctor`."""

from __future__ import annotations

from importlib import metadata

from kernmark.versions import TESTED


def print_compilers() -> None:
    for compiler in TESTED.values():
        try:
            version = metadata.version(compiler.package)
        except metadata.PackageNotFoundError:
            print(f"{'missing':9}{compiler.name:10}Only needed to profile it: pip install {compiler.package}")
            continue
        doubt = compiler.doubt_about(version)
        print(f"{'found':9}{compiler.name:10}{version}{f', which is {doubt}.' if doubt else ''}")
    print("If your program uses another Python, name that in KERNMARK_PYTHON to check its compilers.")
