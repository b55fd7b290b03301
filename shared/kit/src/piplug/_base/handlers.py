"""The functions that plugins hand us."""

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from piplug._base.errors import PluginError
from piplug._base.threads import HandlerThread

T = TypeVar("T")
MaybeAsync: TypeAlias = Awaitable[T] | T
Handler = Callable[..., Any]


async def invoke(handler: Handler, /, *args: object, **kwargs: object) -> Any:
    """Await an `async def`. A plain `def` gets a thread, so that it cannot stall the other plugins."""
    if inspect.iscoroutinefunction(handler):
        return await handler(*args, **kwargs)
    result = await HandlerThread(partial(handler, *args, **kwargs)).result()
    return await result if inspect.isawaitable(result) else result


def function_of(handler: Handler) -> Handler:
    return handler.func if isinstance(handler, partial) else handler


def documented(handler: Handler) -> Handler:
    """What has the docstring. A `partial` may have been given its own."""
    return handler if "__doc__" in getattr(handler, "__dict__", ()) else function_of(handler)


def summary(handler: Handler) -> str:
    """The first paragraph of the docstring, on one line."""
    return " ".join((inspect.getdoc(documented(handler)) or "").split("\n\n")[0].split())


def summary_or_name(handler: Handler) -> str:
    """For a list in which nothing else tells what the function does."""
    return summary(handler) or dashed_name(function_of(handler)).replace("-", " ")


def dashed_name(handler: Handler) -> str:
    """`list_` and `dry_run` are typed as `list` and `dry-run`."""
    return handler.__name__.strip("_").replace("_", "-")


def check_name(kind: str, name: str, pattern: str, rule: str) -> str:
    if not re.fullmatch(pattern, name):
        raise PluginError(f"{name!r} cannot name a {kind}: use {rule}.")
    return name


def check_parameters(handler: Handler, *names: str) -> None:
    """Refuse a wrong signature when the plugin loads, not when someone first needs it."""
    try:
        inspect.signature(handler).bind(*names)
    except TypeError:
        raise PluginError(f"{function_of(handler).__name__} must take ({', '.join(names)}).") from None


def add_once(table: dict[str, T], name: str, item: T, kind: str) -> T:
    if table.setdefault(name, item) is not item:
        raise PluginError(f"The {kind} {name} is declared twice.")
    return item
