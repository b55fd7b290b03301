"""The panel that takes the editor's place: a body that scrolls, choices, and an input line."""

import asyncio
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self, TypeVar, cast

from piplug._base.errors import PiError, PluginError
from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.protocol.screen import Arrangement, PaneOptions, PaneReport
from piplug._wire.protocol.shapes import PanelAction, PanelChoice, PanelSettings
from piplug._wire.stream import Stream
from piplug.views._blocks import View, as_text
from piplug.views._display import Display
from piplug.views._keys import Key, read_key

T = TypeVar("T", covariant=True)
_FRAME = 1 / 40
# An RPC client is sent the whole text each time.
_RPC_FRAME = 1 / 10


@dataclass(frozen=True)
class Choice(Generic[T]):
    """One line of a menu or a pane: its label, the value that choosing it gives, and a description."""

    label: str
    value: T
    description: str = ""


@dataclass(frozen=True)
class Entered:
    """The user sent the input line."""

    text: str


@dataclass(frozen=True)
class Chosen:
    """The user pressed Enter on the choice with this value."""

    value: Any


@dataclass(frozen=True)
class Pressed:
    """One of the pane's `keys`, with the value of the choice that was highlighted."""

    key: str
    value: Any = None


@dataclass(frozen=True)
class Typed:
    """The input line of a `live` pane now holds this text."""

    text: str


@dataclass(frozen=True)
class Highlighted:
    """The cursor of a `live` pane is now on the choice with this value; None if there are no choices."""

    value: Any


@dataclass(frozen=True)
class Resized:
    """The room that a `raw` pane has for its view. It comes on opening, and after each change."""

    columns: int
    rows: int


Action = Entered | Chosen | Pressed | Typed | Highlighted | Key | Resized


def describe_choices(choices: Sequence[Choice[Any]]) -> list[PanelChoice]:
    return [
        {"value": str(index), "label": one_line(it.label), "description": one_line(it.description)}
        for index, it in enumerate(choices)
    ]


async def ask_in_panel(
    display: Display, title: str, body: View | None, settings: PanelSettings
) -> PanelAction:
    """Show a panel as a dialog, and return the one thing that the user did; nothing if dismissed."""
    key = uuid.uuid4().hex
    settings["title"] = one_line(display.signed(title))
    settings["body"] = None if body is None else display.surfaces.put(key, body)
    try:
        return (
            await display.connection.call(protocol.ask_in_panel, key=key, plugin=display.plugin, **settings)
            or {}
        )
    finally:
        display.surfaces.remove(key)


@methods_wait_in_def
class Pane:
    """Open inside `async with`. Iterating gives what the user does, and ends when the user closes it.

    Outside the terminal there is nothing to iterate, and the last view becomes a notice on leaving.
    """

    def __init__(
        self,
        display: Display,
        title: str,
        prompt: str | None,
        keys: Mapping[str, str],
        height: float,
        options: PaneOptions,
    ) -> None:
        self._display = display
        self._key = uuid.uuid4().hex
        self._opening: PanelSettings = {
            "title": one_line(title),
            "prompt": prompt and one_line(prompt),
            "height": height,
            "keys": {key: one_line(hint) for key, hint in keys.items()},
        }
        self._options = options
        self._actions: Stream[Action | None, None] | None = None
        # A plugin that is slower than the user skips the states that are already over.
        self._latest: dict[type, Action] = {Highlighted: Highlighted(None)}
        self._text: str | None = None
        self._view: View = ""
        self._changes: PanelSettings = {}
        self._new_choices: Sequence[Choice[Any]] | None = None
        # A key may be pressed on a list that has just been replaced, so the last few are kept.
        self._lists: dict[int, Sequence[Choice[Any]]] = {}
        self._sent_at = 0.0
        self._flushing: asyncio.Task[None] | None = None
        self.closed = asyncio.Event()
        """Set once the pane has closed, to stop work that only it would show."""

    async def __aenter__(self) -> Self:
        display = self._display
        if display.in_terminal:
            opened = display.connection.stream(
                protocol.open_pane,
                key=self._key,
                plugin=display.plugin,
                options=self._options,
                **self._opening,
            )
            self._actions = opened.map(self._read)
            self._actions.on_end(self.closed.set)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.closed.set()
        if self._flushing:
            self._flushing.cancel()
        self._display.surfaces.remove(self._key)
        if self._actions:
            self._actions.close()
            return
        with suppress(PiError):  # the session may be what ended
            await self._display.widget(None, f"pane.{self._key}")
            if kind is None and (text := as_text(self._view)):
                await self._display.notify(text)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Action:
        while self._actions:
            action = await anext(self._actions)
            if action and self._latest.get(type(action), action) is action:
                return action
        raise StopAsyncIteration

    async def show(
        self,
        view: View | None = None,
        *,
        title: str | None = None,
        footer: str | None = None,
        choices: Sequence[Choice[Any]] | None = None,
        selected: int | None = None,
        keys: Mapping[str, str] | None = None,
        prompt: str | Literal[False] | None = None,
        text: str | None = None,
        scroll: Literal["top", "end"] | None = None,
    ) -> None:
        """Change what is given. `scroll="end"` follows a growing view; `prompt=False` removes the input.

        New `choices` leave the cursor where it is, unless `selected` gives its index. `text` fills the input.
        Call it as often as you like: changes that come faster than frames are merged.
        """
        if view is not None:
            self._view, self._changes["body"] = view, None  # drawn when it is sent
        if choices is not None:
            self._new_choices = choices
        if selected is not None:
            self._changes["selected"] = selected
        if keys is not None:
            self._changes["keys"] = {key: one_line(hint) for key, hint in keys.items()}
        if title is not None:
            self._changes["title"] = one_line(title)
        if footer is not None:
            self._changes["footer"] = one_line(footer)
        if prompt is not None:
            self._changes["prompt"] = None if prompt is False else one_line(prompt)
        if text is not None:
            self._text = one_line(text)
        if scroll is not None:
            self._changes["scroll"] = scroll
        if self._flushing is None and self._display.has_user and not self.closed.is_set():
            self._flushing = self._display.connection.start(self._display.plugin, self._flush())

    async def hide(self, hidden: bool = True) -> None:
        """Take an overlay off the screen, or with False put it back. It stays open."""
        await self._arrange("hide" if hidden else "show")

    async def focus(self, focused: bool = True) -> None:
        """Bring an overlay to the front and give it the keys, or with False give them back."""
        await self._arrange("focus" if focused else "unfocus")

    async def _arrange(self, how: Arrangement) -> None:
        if "overlay" not in self._options:
            raise PluginError("Only an overlay can be hidden or focused. Use pi.ui.overlay.")
        if self._actions:
            await self._display.connection.call(protocol.arrange_overlay, key=self._key, how=how)

    async def _flush(self) -> None:
        display = self._display
        frame = _FRAME if display.in_terminal else _RPC_FRAME
        await asyncio.sleep(max(0, self._sent_at + frame - time.monotonic()))
        changes, self._changes, self._flushing, self._sent_at = self._changes, {}, None, time.monotonic()
        if not display.in_terminal:
            await display.widget(self._view, f"pane.{self._key}")
            return
        if "body" in changes:
            changes["body"] = display.surfaces.put(self._key, self._view)
        if self._new_choices is not None:
            number = max(self._lists, default=0) + 1
            self._lists[number], self._new_choices = self._new_choices, None
            self._lists.pop(number - 16, None)
            changes["choices"], changes["list"] = describe_choices(self._lists[number]), number
        text, self._text = self._text, None
        await display.connection.call(protocol.change_pane, key=self._key, text=text, **changes)

    def _read(self, part: PanelAction | PaneReport) -> Action | None:
        report = cast(PaneReport, part)
        state: Action
        if "raw" in report:
            return read_key(report["raw"])
        if "typed" in report:
            state = Typed(report["typed"])
        elif "size" in report:
            state = Resized(*report["size"])
        elif "highlighted" in report:
            number, index = report["highlighted"]
            choices = self._lists.get(number)
            state = Highlighted(choices[index].value if choices and index >= 0 else None)
            if state == self._latest[Highlighted]:
                return None
        else:
            return self._read_action(cast(PanelAction, part))
        self._latest[type(state)] = state
        return state

    def _read_action(self, action: PanelAction) -> Entered | Chosen | Pressed | None:
        choices = self._lists.get(action.get("list", 0))
        value = choices[action["index"]].value if choices and "index" in action else None
        if "key" in action:
            return Pressed(action["key"], value)
        if "text" in action:
            return Entered(action["text"])
        return Chosen(value) if choices else None
