"""Finding and reading a compiler's files."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from pathlib import Path


def files_in(path: Path, *patterns: str) -> Iterator[Path]:
    """The file itself, or the folder's matching files at any depth, in name order."""
    if not path.is_dir():
        yield path
        return
    yield from sorted({file for pattern in patterns for file in path.rglob(pattern) if file.is_file()})


def read_text(path: Path) -> str:
    """Accepts what an editor or a shell's redirection may have made of the file."""
    data = path.read_bytes()
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
