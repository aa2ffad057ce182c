"""The user's own scopes and frames, saved paths, and steps."""

from __future__ import annotations

import abc
import functools
import itertools
import sys
import types
from collections.abc import AsyncGenerator, Callable
from typing import Any, NoReturn, TypeVar, cast

from kernmark import scope_stack, shim
from kernmark.scope_stack import OpenScope

Function = TypeVar("Function", bound=Callable[..., Any])
_runs = itertools.count(1)


def _is_being_traced() -> bool:
    """torch.compile cannot trace a call into the shim, and would break its graph there."""
    return "torch._dynamo" in sys.modules and bool(sys.modules["torch"].compiler.is_compiling())


def _is_active() -> bool:
    return not _is_being_traced() and shim.library() is not None


class _Region(abc.ABC):
    """A context manager and a decorator, which holds for the thread or asyncio task that is inside it.

    On a generator or a coroutine function, it is open while the body runs, and not while that is suspended.
    """

    @abc.abstractmethod
    def _pusher(self, may_be_suspended: bool) -> Callable[[], None]:
        """What tells the shim of one run."""

    def _opened(self, may_be_suspended: bool) -> OpenScope:
        return OpenScope(self, self._pusher(may_be_suspended))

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


class scope(_Region):
    """Labels the launches inside it. `flops` and `bytes` are the work of one run, for the report's rates."""

    def __init__(self, name: str, flops: float = 0, bytes: float = 0) -> None:
        if not isinstance(name, str):
            raise TypeError('kernmark.scope takes a name, as in @kernmark.scope("step")')
        self._name = name
        self._flops = float(flops or 0)
        self._bytes = float(bytes or 0)

    def _pusher(self, may_be_suspended: bool) -> Callable[[], None]:
        # The report counts the work once for all the pushes that share a number other than 0.
        run = next(_runs) if may_be_suspended else 0
        push = shim.library().kernmark_python_scope_push
        return functools.partial(push, shim.encoded(self._name), self._flops, self._bytes, run)


class frame(_Region):
    """A frame of a kind: "user", "program", "phase", "module", "op" or "function". Make it once, and enter it often.

    It gets a range only when something is launched inside it.
    """

    def __init__(self, kind: str, name: str) -> None:
        if kind not in shim.FRAME_KINDS:
            raise ValueError(f"{kind!r} is no kind of frame; choose {', '.join(shim.FRAME_KINDS)}")
        if not isinstance(name, str):
            raise TypeError('kernmark.frame takes a kind and a name, as in kernmark.frame("module", "mlp")')
        self._kind = kind
        self._name = name
        self._enter: Callable[[], None] | None = None

    # A handle is of no use in another process, and a model that holds a frame may be pickled or copied.
    def __reduce__(self) -> tuple[type[frame], tuple[str, str]]:
        return frame, (self._kind, self._name)

    def _pusher(self, may_be_suspended: bool) -> Callable[[], None]:
        # Not in __init__: the shim reads its variables at its first call, and frames are often made at import.
        if not self._enter:
            handle = shim.library().kernmark_frame_make(shim.FRAME_KINDS[self._kind], shim.encoded(self._name))
            self._enter = functools.partial(shim.fast().kernmark_frame_enter, handle or 0)
        return self._enter


class save_path(_Region):
    """The scopes and frames that are open now. Inside it, on any thread, they replace that thread's own."""

    def __init__(self) -> None:
        self._handle: int = shim.fast().kernmark_path_save() if _is_active() else 0

    def __reduce__(self) -> NoReturn:
        raise TypeError("a path from kernmark.save_path holds only in the process that saved it")

    def _pusher(self, may_be_suspended: bool) -> Callable[[], None]:
        return functools.partial(shim.fast().kernmark_path_restore, self._handle)


def step() -> None:
    """Ends a step, for the whole process."""
    if _is_active():
        shim.library().kernmark_step()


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
