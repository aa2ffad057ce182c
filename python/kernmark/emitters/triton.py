"""Plain Triton: an unordered kernel for each specialisation in its cache."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernmark.emitters.files import map_files, read_dump, read_text, source_line
from kernmark.maps import InputError, Map, Site


def kernel_site(metadata: Mapping[str, Any], ir: str, cubin: bytes, constants: Mapping[str, object]) -> Site:
    """All specialisations share a name, so the image tells them apart. The cache has no constants."""
    name, image = metadata["name"], f"{zlib.crc32(cubin):08x}"
    signature = re.search(r"tt\.func public .*", ir)
    types = dict.fromkeys(re.findall(r"!tt\.ptr<(\w+)", signature[0] if signature else ""))
    settings = {**constants, "warps": metadata["num_warps"], "stages": metadata["num_stages"]}
    words = [f"{key}={value}" for key, value in settings.items() if isinstance(value, int | float | str)]
    place = re.search(r'loc\("([^"]+)":(\d+):\d+\)', ir)
    return Site(
        name,
        ops=[name, *types, *words, *([] if constants else [f"#{image}"])],
        source=source_line(place[1], int(place[2])) if place else None,
        image=image,
    )


def read(inputs: list[Path]) -> Map:
    return map_files(
        inputs,
        ["*.json"],
        _add,
        "no compiled Triton kernel was found. Run the program once, then name its cache: "
        "$TRITON_CACHE_DIR, or else ~/.triton/cache",
    )


def _add(result: Map, file: Path, was_named: bool) -> None:
    # The cache also holds groups, launchers and autotuning results.
    if was_named or file.with_suffix(".cubin").exists():
        result.kernels.append(_read_entry(file))


def _read_entry(file: Path) -> Site:
    cubin = file.with_suffix(".cubin")
    if not cubin.exists():
        raise InputError(f"{file}: there is no {cubin.name} beside it; name Triton's cache, or a kernel's .json in it")
    ir = next((path for path in map(file.with_suffix, (".ttir", ".ttgir")) if path.exists()), None)
    try:
        metadata = json.loads(read_text(file))
        if not isinstance(metadata["name"], str) or not metadata["name"]:
            raise KeyError("name")
        site = kernel_site(metadata, read_dump(ir) if ir else "", cubin.read_bytes(), {})
        if ir:
            site.set_code(ir)
        return site
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}:{error.colno}: not valid JSON: {error.msg}") from None
    except (KeyError, TypeError) as error:
        raise InputError(f"{file}: this is not the metadata of Triton 3 ({error} is missing or mistyped)") from None
