"""One plugin's way to the user's screen."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from piplug._base.text import plain
from piplug._wire import protocol
from piplug._wire.connection import Connection
from piplug._wire.protocol.records import FooterFacts
from piplug._wire.protocol.shapes import Level
from piplug.views._blocks import View, as_text
from piplug.views._surfaces import Surfaces


@dataclass
class Display:
    connection: Connection
    plugin: str
    speaker: str | None
    """The name of the child agent that a notice or a dialog is about."""

    @property
    def in_terminal(self) -> bool:
        return self.connection.facts.mode == "tui"

    @property
    def has_user(self) -> bool:
        return self.connection.facts.mode in ("tui", "rpc")

    @property
    def surfaces(self) -> Surfaces:
        return self.connection.state(Surfaces, Surfaces)

    def signed(self, text: str) -> str:
        return plain(f"[{self.speaker}] {text}" if self.speaker else text)

    def own_key(self, key: str) -> str:
        return f"{self.plugin}.{key}" if key else self.plugin

    async def notify(self, text: str, level: Level = "info") -> None:
        await self.connection.call(protocol.notify, text=self.signed(text), level=level)

    async def widget(
        self, view: View | None, key: str, *, below: bool = False, shorter: Sequence[View] = ()
    ) -> None:
        call, key, plugin = self.connection.call, self.own_key(key), self.plugin
        if view is None:
            self.surfaces.put_forms(key, [])
            await call(protocol.widget, key=key, plugin=plugin, below=below)
        elif self.in_terminal:
            drawings = self.surfaces.put_forms(key, [view, *shorter])
            await call(protocol.widget, key=key, plugin=plugin, below=below, drawings=drawings)
        else:
            await call(protocol.widget, key=key, plugin=plugin, below=below, lines=as_text(view).split("\n"))

    async def keep_footer(self, draw: Callable[[FooterFacts], View]) -> None:
        key = f"footer.{os.urandom(8).hex()}"
        try:
            with self.connection.stream(protocol.footer, key=key, plugin=self.plugin) as changes:
                async for facts in changes:
                    drawing = self.surfaces.put(key, draw(facts))
                    await self.connection.call(protocol.draw_footer, key=key, drawing=drawing)
        finally:
            self.surfaces.remove(key)


class UsesDisplay:
    """What each part of `pi.ui` is made from."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._connection = display.connection


class HasDisplay(Protocol):
    """The `pi` that a handler is given, as far as views need to know it."""

    _display: Display
