"""The user's own scopes."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from kernmark import shim

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_being_traced() -> bool:
    """torch.compile cannot trace a call into the shim, and would break its graph there."""
    return "torch._dynamo" in sys.modules and bool(sys.modules["torch"].compiler.is_compiling())


class scope:
    """Labels the launches that this thread makes inside it. A context manager, and a decorator.

    `flops` and `bytes` are the work of one run, for the report's rates.
    """

    def __init__(self, name: str, flops: float = 0, bytes: float = 0) -> None:
        if not isinstance(name, str):
            raise TypeError('kernmark.scope takes a name, as in @kernmark.scope("step")')
        self._name = name
        self._flops = float(flops or 0)
        self._bytes = float(bytes or 0)

    def __enter__(self) -> None:
        if not _is_being_traced() and (library := shim.library()):
            library.kernmark_scope_push(shim.encoded(self._name), self._flops, self._bytes)

    def __exit__(self, *exception: object) -> None:
        if not _is_being_traced() and (library := shim.library()):
            library.kernmark_scope_pop()

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def in_scope(*arguments: Any, **keywords: Any) -> Any:
            if _is_being_traced():
                return function(*arguments, **keywords)
            with self:
                return function(*arguments, **keywords)

        return cast(Function, in_scope)
