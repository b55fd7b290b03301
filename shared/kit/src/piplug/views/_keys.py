"""Keys as plugins get them, and the rules by which the bridge takes them from the editor."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self
from uuid import uuid4

from piplug._base.errors import PluginError
from piplug._base.keys import classic_sequence, sequence
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.protocol.screen import KeyAction, KeyReport, KeyRules
from piplug._wire.stream import Stream
from piplug.views._display import Display

_EXTENDED = re.compile(r"\x1b\[(?:[\d:;]+u|27;[\d;]+~|[\d;]+:\d[A-Z~])")


@dataclass(frozen=True)
class Key:
    """One key, named as in Pi's keybindings: `a`, `left`, `ctrl+c`. A paste is named `paste`."""

    name: str
    text: str = ""
    """What it types, if anything."""
    action: KeyAction = "press"
    """Only a terminal with the Kitty keyboard protocol tells of `repeat` and `release`."""
    sequence: str = ""
    """What an ordinary terminal sends for it, to pass on to a program."""
    draft: str = ""
    """For a key in the editor, the editor's text after it."""


def read_key(report: KeyReport) -> Key:
    name, text, data = report["name"], report["text"], report["data"]
    classic = text or (classic_sequence(name) if _EXTENDED.fullmatch(data) else data)
    action = report["action"]
    return Key(name or text, text, action, "" if action == "release" else classic, report.get("draft", ""))


def sequences(keys: Iterable[str]) -> list[str]:
    try:
        return [sequence(key) for key in keys]
    except ValueError as error:
        raise PluginError(str(error)) from None


def check_key(key: str) -> str:
    sequences([key.replace("super+", "")])
    return key


def key_rules(take: Iterable[str], remap: Mapping[str, str] | None, watch: bool) -> KeyRules:
    return {
        "take": [
            key if key == "text" else check_key(key) for key in ([take] if isinstance(take, str) else take)
        ],
        "remap": {check_key(key): sequences(keys.split()) for key, keys in (remap or {}).items()},
        "watch": watch,
    }


@methods_wait_in_def
class EditorKeys:
    """In force inside `async with`. Iterating gives each `Key`; outside the terminal there are none."""

    def __init__(self, display: Display, rules: KeyRules) -> None:
        self._display = display
        self._rules = rules
        self._key = uuid4().hex
        self._keys: Stream[Key, None] | None = None

    async def __aenter__(self) -> Self:
        if self._display.in_terminal:
            opened = self._display.connection.stream(protocol.editor_keys, key=self._key, rules=self._rules)
            self._keys = opened.map(read_key)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._keys:
            self._keys.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Key:
        if self._keys is None:
            raise StopAsyncIteration
        return await anext(self._keys)

    async def change(
        self, take: Iterable[str] = (), *, remap: Mapping[str, str] | None = None, watch: bool = False
    ) -> None:
        """Replace the rules, which are those of `pi.ui.editor_keys`."""
        self._rules = key_rules(take, remap, watch)
        if self._keys:
            await self._display.connection.call(protocol.change_editor_keys, key=self._key, rules=self._rules)
