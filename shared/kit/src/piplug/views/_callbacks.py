"""The functions that the screen calls: those that complete a word, and those that rewrite Markdown."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from uuid import uuid4

from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, MaybeAsync, invoke
from piplug._base.text import one_line, plain
from piplug._wire.protocol.shapes import CompletionItem
from piplug.views._display import Display

_MAX_COMPLETIONS = 200


@dataclass(frozen=True)
class Completion:
    """Choosing it replaces what was typed with `value`."""

    value: str
    description: str = ""
    label: str = ""


Offer = Callable[[str], MaybeAsync[Iterable[str | Completion]]]


def describe_completions(offers: Iterable[str | Completion]) -> list[CompletionItem]:
    full = (Completion(it) if isinstance(it, str) else it for it in islice(offers, _MAX_COMPLETIONS))
    return [
        {
            "value": plain(it.value),
            "label": one_line(it.label or it.value),
            "description": one_line(it.description),
        }
        for it in full
    ]


def check_trigger(trigger: str) -> str:
    if len(trigger) != 1 or not "!" <= trigger <= "~" or trigger.isalnum() or trigger == "/":
        raise PluginError(
            f"{trigger!r} cannot start a completion: use one sign other than /, such as @ or #."
        )
    return trigger


def _callbacks(display: Display) -> dict[str, Handler]:
    return display.connection.state(_callbacks, dict)


@contextmanager
def callable_by_bridge(display: Display, function: Handler) -> Iterator[str]:
    """Gives the key by which the bridge asks for it."""
    key = uuid4().hex
    _callbacks(display)[key] = function
    try:
        yield key
    finally:
        del _callbacks(display)[key]


async def suggest(display: Display, key: str, typed: str) -> list[CompletionItem]:
    try:
        offer = _callbacks(display).get(key)
        return describe_completions(await invoke(offer, typed) or ()) if offer else []
    except Exception as error:
        display.connection.report(display.plugin, error)
        return []


async def transform(display: Display, key: str, texts: list[str]) -> list[str | None]:
    """None for a text that stays as it is."""
    function = _callbacks(display).get(key)
    results: list[str | None] = []
    for text in texts:
        try:
            changed = await invoke(function, text) if function else None
            results.append(None if changed is None or changed == text else plain(changed))
        except Exception as error:
            display.connection.report(display.plugin, error)
            results.append(None)
    return results
