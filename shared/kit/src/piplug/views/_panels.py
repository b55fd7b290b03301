"""The panel that takes the editor's place: a body that scrolls, choices, and an input line."""

import asyncio
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from piplug._base.data import Json
from piplug._base.errors import PiError
from piplug._base.text import one_line
from piplug.views._blocks import View, as_text
from piplug.views._surfaces import Surfaces

if TYPE_CHECKING:
    from piplug._session.session import Session

T = TypeVar("T", covariant=True)
_FRAME = 1 / 40
# An RPC client is sent the whole text each time.
_RPC_FRAME = 1 / 10


@dataclass(frozen=True)
class Choice(Generic[T]):
    label: str
    value: T
    description: str = ""


@dataclass(frozen=True)
class Entered:
    """The user sent the input line."""

    text: str


@dataclass(frozen=True)
class Chosen:
    value: Any


@dataclass(frozen=True)
class Pressed:
    """One of the pane's `keys`, with the value of the choice that was highlighted."""

    key: str
    value: Any = None


def describe_choices(choices: Sequence[Choice[Any]]) -> list[Json]:
    return [
        {"value": str(index), "label": one_line(it.label), "description": one_line(it.description)}
        for index, it in enumerate(choices)
    ]


async def ask_in_panel(pi: "Session", title: str, body: View | None = None, **settings: object) -> Json:
    """Show a panel as a dialog, and return the one thing that the user did; nothing if dismissed."""
    key, surfaces = uuid.uuid4().hex, Surfaces.of(pi._live)
    drawing = None if body is None else surfaces.put(key, body)
    try:
        answer = await pi._call(
            "askInPanel", key=key, plugin=pi._plugin, title=one_line(title), body=drawing, **settings
        )
    finally:
        surfaces.remove(key)
    return answer or {}


class Pane:
    """Open inside `async with`. Iterating gives what the user does, and ends when the user closes it.

    Outside the terminal there is nothing to iterate, and the last view becomes a notice on leaving.
    """

    def __init__(
        self, pi: "Session", title: str, prompt: str | None, keys: Mapping[str, str], height: float
    ) -> None:
        self._pi = pi
        self._key = uuid.uuid4().hex
        self._opening: Json = {
            "title": one_line(title),
            "prompt": prompt and one_line(prompt),
            "height": height,
        }
        self._opening["keys"] = {key: one_line(hint) for key, hint in keys.items()}
        self._actions: asyncio.Queue[Entered | Chosen | Pressed | None] = asyncio.Queue()
        self._view: View = ""
        self._changes: Json = {}
        self._new_choices: Sequence[Choice[Any]] | None = None
        # A key may be pressed on a list that has just been replaced, so the last few are kept.
        self._lists: dict[int, Sequence[Choice[Any]]] = {}
        self._sent_at = 0.0
        self._flushing: asyncio.Task[None] | None = None
        self._showing: asyncio.Task[None] | None = None
        self.closed = asyncio.Event()
        """Set once the pane has closed, to stop work that only it would show."""

    async def __aenter__(self) -> Self:
        if self._pi.mode == "tui":
            self._showing = self._pi.start_task(self._stay_open())
            await asyncio.sleep(0)  # the request that opens it must go out before any change
        else:
            self._actions.put_nowait(None)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.closed.set()
        for task in filter(None, [self._flushing, self._showing]):
            task.cancel()
        Surfaces.of(self._pi._live).remove(self._key)
        with suppress(PiError):  # the session may be what ended
            if self._showing:
                await asyncio.wait([self._showing])
                return
            await self._pi.ui.widget(None, key=f"pane.{self._key}")
            if kind is None and (text := as_text(self._view)):
                await self._pi.ui.notify(text)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Entered | Chosen | Pressed:
        action = await self._actions.get()
        if action is None:
            self._actions.put_nowait(None)
            raise StopAsyncIteration
        return action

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
        scroll: Literal["top", "end"] | None = None,
    ) -> None:
        """Change what is given. `scroll="end"` follows a growing view; `prompt=False` removes the input.

        New `choices` leave the cursor where it is, unless `selected` gives its index.
        Call it as often as you like: changes that come faster than frames are merged.
        """
        if view is not None:
            self._view = self._changes["body"] = view
        if choices is not None:
            self._new_choices = choices
        if selected is not None:
            self._changes["selected"] = selected
        if keys is not None:
            self._changes["keys"] = {key: one_line(hint) for key, hint in keys.items()}
        for name, text in {"title": title, "footer": footer, "prompt": prompt, "scroll": scroll}.items():
            if text is not None:
                self._changes[name] = None if text is False else one_line(text)
        if self._flushing is None and self._pi.has_ui and not self.closed.is_set():
            self._flushing = self._pi.start_task(self._flush())

    async def _flush(self) -> None:
        frame = _FRAME if self._pi.mode == "tui" else _RPC_FRAME
        await asyncio.sleep(max(0, self._sent_at + frame - time.monotonic()))
        changes, self._changes, self._flushing, self._sent_at = self._changes, {}, None, time.monotonic()
        if self._pi.mode != "tui":
            await self._pi.ui.widget(self._view, key=f"pane.{self._key}")
            return
        if "body" in changes:
            changes["body"] = Surfaces.of(self._pi._live).put(self._key, changes["body"])
        if self._new_choices is not None:
            number = max(self._lists, default=0) + 1
            self._lists[number], self._new_choices = self._new_choices, None
            self._lists.pop(number - 16, None)
            changes |= {"choices": describe_choices(self._lists[number]), "list": number}
        await self._pi._call("changePane", key=self._key, **changes)

    async def _stay_open(self) -> None:
        try:
            await self._pi._call(
                "openPane", self._take, key=self._key, plugin=self._pi._plugin, **self._opening
            )
        finally:
            self.closed.set()
            self._actions.put_nowait(None)

    def _take(self, action: Json) -> None:
        choices = self._lists.get(action.get("list", 0))
        value = choices[action["index"]].value if choices and "index" in action else None
        if "key" in action:
            self._actions.put_nowait(Pressed(action["key"], value))
        elif "text" in action:
            self._actions.put_nowait(Entered(action["text"]))
        elif choices:
            self._actions.put_nowait(Chosen(value))
