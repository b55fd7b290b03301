"""Handlers that are a plain `def`. Each runs in a thread, where the kit's async calls wait for their answer.

Without that, `if not pi.ui.confirm(...)` would test a coroutine, which is always true.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from functools import wraps
from typing import Any, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Coroutine[Any, Any, Any]])


class HandlerThread(threading.Thread):
    """Not one of a pool: handlers that wait for dialogs must not use up the threads that others need."""

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self.cancelled = False
        self.outcome: Future[Any] = Future()
        self._work = work
        self._variables = contextvars.copy_context()
        self._loop = asyncio.get_running_loop()
        self._waiting: Future[Any] | None = None

    def run(self) -> None:
        try:
            self.outcome.set_result(self._variables.run(self._work))
        except BaseException as error:
            self.outcome.set_exception(error)

    async def result(self) -> Any:
        """A thread cannot be stopped. Once this is cancelled, its calls to the kit raise `CancelledError`."""
        self.outcome.set_running_or_notify_cancel()
        self.start()
        try:
            return await asyncio.wrap_future(self.outcome)
        except asyncio.CancelledError:
            self.cancelled = True
            if self._waiting:
                self._waiting.cancel()
            raise

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        async def unless_cancelled() -> T:
            if self.cancelled:
                raise asyncio.CancelledError
            return await work

        self._waiting = waiting = asyncio.run_coroutine_threadsafe(unless_cancelled(), self._loop)
        if self.cancelled:
            waiting.cancel()
        try:
            return waiting.result()
        except CancelledError:
            self._loop.call_soon_threadsafe(_close_unstarted, work)
            raise asyncio.CancelledError from None


def _close_unstarted(work: Coroutine[Any, Any, object]) -> None:
    if inspect.getcoroutinestate(work) == inspect.CORO_CREATED:
        work.close()


def handler_thread() -> HandlerThread | None:
    thread = threading.current_thread()
    return thread if isinstance(thread, HandlerThread) else None


def on_loop(action: Callable[[], T]) -> T:
    """Do on the event loop what may only be done there."""

    async def act() -> T:
        return action()

    thread = handler_thread()
    return thread.wait_for(act()) if thread else action()


def waits_in_def(function: F) -> F:
    """For a public async function: in a plain `def` handler it returns its result, not a coroutine."""

    @wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        thread, work = handler_thread(), function(*args, **kwargs)
        return thread.wait_for(work) if thread else work

    return cast(F, call)


def methods_wait_in_def(kind: type[T]) -> type[T]:
    """`waits_in_def` for each public async method of a class."""
    for name, member in list(vars(kind).items()):
        function = getattr(member, "__func__", member)
        if inspect.iscoroutinefunction(function) and not name.startswith("_"):
            waiting = waits_in_def(function)
            setattr(kind, name, waiting if function is member else type(member)(waiting))
    return kind
