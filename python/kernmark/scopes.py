"""The user's own scopes."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar, cast

from kernmark import scope_stack, shim
from kernmark.scope_stack import OpenScope

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_being_traced() -> bool:
    """torch.compile cannot trace a call into the shim, and would break its graph there."""
    return "torch._dynamo" in sys.modules and bool(sys.modules["torch"].compiler.is_compiling())


def _is_active() -> bool:
    return not _is_being_traced() and shim.library() is not None


class scope:
    """Labels the launches that this thread or asyncio task makes inside it. A context manager, and a decorator.

    On a generator or a coroutine function, it is open while the body runs, and not while that is suspended.
    `flops` and `bytes` are the work of one run, for the report's rates.
    """

    def __init__(self, name: str, flops: float = 0, bytes: float = 0) -> None:
        if not isinstance(name, str):
            raise TypeError('kernmark.scope takes a name, as in @kernmark.scope("step")')
        self._name = name
        self._flops = float(flops or 0)
        self._bytes = float(bytes or 0)

    def _opened(self, may_be_suspended: bool) -> OpenScope:
        return OpenScope(self, shim.encoded(self._name), (self._flops, self._bytes), may_be_suspended)

    def __enter__(self) -> None:
        if _is_active():
            scope_stack.enter([self._opened(may_be_suspended=scope_stack.follow_tasks())])

    def __exit__(self, *exception: object) -> None:
        if _is_active():
            scope_stack.leave([each for each in scope_stack.pushed() if each.owner is self][-1:])

    def __call__(self, function: Function) -> Function:
        import inspect  # not at start-up, which every Python process under `kernmark run` goes through

        def plain(*arguments: Any, **keywords: Any) -> Any:
            if _is_being_traced():
                return function(*arguments, **keywords)
            with self:
                return function(*arguments, **keywords)

        def generator(*arguments: Any, **keywords: Any) -> Any:
            steps = function(*arguments, **keywords)
            return (yield from _in_scopes(steps, [self._opened(True)]) if _is_active() else steps)

        async def coroutine(*arguments: Any, **keywords: Any) -> Any:
            steps = function(*arguments, **keywords)
            return await (_in_scopes(steps, [self._opened(True)]) if _is_active() else steps)

        async def asynchronous_generator(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
            items, scopes = function(*arguments, **keywords), [self._opened(True)]
            step = items.asend(None)
            while True:
                try:
                    item = await (_in_scopes(step, scopes) if _is_active() else step)
                except StopAsyncIteration:
                    return
                try:
                    step = items.asend((yield item))
                except BaseException as thrown:
                    step = items.athrow(thrown)

        kinds: dict[Callable[[Any], bool], Callable[..., Any]] = {
            inspect.isgeneratorfunction: generator,
            inspect.iscoroutinefunction: coroutine,
            inspect.isasyncgenfunction: asynchronous_generator,
        }
        wrapper = next((wrapper for is_kind, wrapper in kinds.items() if is_kind(function)), plain)
        return cast(Function, functools.wraps(function)(wrapper))


@types.coroutine
def _in_scopes(steps: Any, scopes: list[OpenScope]) -> Any:
    """Runs a generator or a coroutine. While it is suspended, `scopes` holds those that it has open."""
    resume, value = steps.send, None
    while True:
        depth = len(scope_stack.pushed())
        scope_stack.enter(scopes)
        try:
            item = resume(value)
        except StopIteration as end:
            return end.value
        finally:
            scopes[:] = scope_stack.pushed()[depth:]
            scope_stack.leave(scopes)
        try:
            resume, value = steps.send, (yield item)
        except BaseException as thrown:
            resume, value = steps.throw, thrown
