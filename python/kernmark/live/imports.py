"""Runs a callback once a module has been imported, without importing it."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    def __init__(self, name: str) -> None:
        self._name = name
        self._is_asking = False
        self.callbacks: list[Callable[[], None]] = []
        self.has_finished = False

    def _finish(self) -> None:
        self.has_finished = True
        for callback in list(self.callbacks):
            callback()

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._name or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._finish)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, callback: Callable[[], None]) -> None:
        self._loader = loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        if module.__spec__:
            module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback()


_watchers: dict[str, _Watcher] = {}


def watch(name: str) -> None:
    """A module is in `sys.modules` as soon as its import starts. Only for a watched one is the end known."""
    if name not in sys.modules and name not in _watchers:
        sys.meta_path.insert(0, _watchers.setdefault(name, _Watcher(name)))


def after_import(name: str, callback: Callable[[], None]) -> None:
    watch(name)
    if name in _watchers and not _watchers[name].has_finished:
        _watchers[name].callbacks.append(callback)
    else:
        callback()
