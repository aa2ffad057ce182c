"""MLIR's locations, as call stacks."""

from __future__ import annotations

import os
import re
from collections import deque
from typing import NamedTuple

from kernmark.emitters.files import source_line
from kernmark.maps import short_source

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"(?::\d+)?|#\w+|\bcallsite\b|\bfused\b|\bunknown\b|[()\[\]]')
_DEEPEST = 200


class Frame(NamedTuple):
    name: str
    source: str


class Locations:
    def __init__(self, text: str) -> None:
        self._aliases = dict(re.findall(r"^(#\w+) = loc\((.*)\)$", text, re.MULTILINE))
        self._known: dict[str, list[Frame]] = {}

    def stack(self, location: str) -> list[Frame]:
        """Outermost first. Places in the compiler's input are left out if the model's own source is known."""
        frames = self._parse(location)
        return (_own(frames) or frames)[-_DEEPEST:]

    def _parse(self, location: str) -> list[Frame]:
        return self._next(deque(_TOKEN.findall(re.sub(r"fused<[^\[]*>", "fused", location))))

    def _next(self, tokens: deque[str]) -> list[Frame]:
        token = tokens.popleft() if tokens else "unknown"
        if token.startswith("#"):
            if token not in self._known:
                self._known[token] = []  # ends a loop of aliases
                self._known[token] = self._parse(self._aliases.get(token, ""))
            return self._known[token]
        if token == "callsite":
            return [frame for part in reversed(self._inside(tokens)) for frame in part][-_DEEPEST:]
        if token == "fused":
            parts = [part for part in self._inside(tokens) if part]
            return list(os.path.commonprefix([_own(part) for part in parts if _own(part)] or parts))
        if not token.startswith('"'):
            return []
        text, _, line = token[1:].rpartition('"')
        if line:
            place = source_line(text, line[1:])
            return [Frame(short_source(place), place)]
        inner = [frame for part in self._inside(tokens) for frame in part]
        return [*inner[:-1], Frame(text, inner[-1].source if inner else "")]

    def _inside(self, tokens: deque[str]) -> list[list[Frame]]:
        if not tokens or tokens[0] not in ("(", "["):
            return []
        tokens.popleft()
        parts = []
        while tokens and tokens[0] not in (")", "]"):
            parts.append(self._next(tokens))
        if tokens:
            tokens.popleft()
        return parts


def _own(frames: list[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.name != short_source(frame.source) or ".mlir:" not in frame.source]
