"""Dialogs, notices, the status line, widgets, panes and the editor."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

from pydantic import SecretStr

from piplug._base.models import Model
from piplug._base.text import one_line, plain
from piplug._base.threads import methods_wait_in_def
from piplug._session.alerts import AlertProtocol, alert_sequence
from piplug._wire import protocol
from piplug._wire.protocol import write_escape
from piplug._wire.protocol.records import FooterFacts
from piplug._wire.protocol.shapes import Level, PanelSettings
from piplug.views._blocks import View, as_text
from piplug.views._display import Display
from piplug.views._panels import Choice, Entered, Pane, ask_in_panel, describe_choices

T = TypeVar("T")


@methods_wait_in_def
class UI:
    """Text is shown as text: escape codes are removed. Dialogs take turns, and close if the caller is
    cancelled. With no user (`pi.has_ui` is false) they answer at once as if dismissed."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._connection = display.connection

    async def notify(self, text: str, level: Level = "info") -> None:
        """In print and JSON modes this goes to standard error."""
        await self._display.notify(text, level)

    async def status(self, text: str | None, *, key: str = "") -> None:
        """Show a few words in the footer; None clears them. `key` tells a plugin's statuses apart."""
        await self._connection.call(
            protocol.status, key=self._display.own_key(key), text=text and one_line(text)
        )

    async def widget(self, view: View | None, *, key: str = "", below: bool = False) -> None:
        """Keep a view above or below the editor; None removes it. Print and JSON modes have no widgets."""
        await self._display.widget(view, key, below=below)

    async def footer(self, draw: Callable[[FooterFacts], View]) -> None:
        """Take the place of Pi's footer until cancelled or replaced. Outside the terminal, return at once."""
        if self._display.in_terminal:
            await self._display.keep_footer(draw)

    async def alert(self, title: str, body: str, protocol: AlertProtocol = "osc777") -> None:
        """Ask the terminal for a desktop notification. Outside the terminal, nothing is written."""
        sequence = alert_sequence(title, body, protocol, tmux=bool(os.environ.get("TMUX")))
        await self._connection.call(write_escape, sequence=sequence)

    def pane(
        self,
        title: str,
        *,
        prompt: str | None = None,
        keys: Mapping[str, str] | None = None,
        height: float = 0.6,
    ) -> Pane:
        """A view that scrolls, in the editor's place, taking up to `height` of the screen.

        `prompt` adds an input line with that placeholder. `keys` maps keys to the hints shown for them;
        Escape closes the pane unless it is one of them.
        """
        return Pane(self._display, title, prompt, keys or {}, height)

    async def menu(
        self,
        title: str,
        choices: Mapping[str, T] | Sequence[Choice[T]],
        *,
        body: View | None = None,
        search: bool = False,
        selected: int = 0,
    ) -> T | None:
        """Like `select`, with descriptions, a view that scrolls above the choices, and a search line."""
        offered = [Choice(*pair) for pair in choices.items()] if isinstance(choices, Mapping) else choices
        if not self._display.in_terminal:
            heading = title if body is None else f"{title}\n\n{as_text(body)}"
            index = await self._pick(heading, [choice.label for choice in offered])
        else:
            prompt = "Type to search" if search else None
            shown = describe_choices(offered)
            action = await ask_in_panel(
                self._display,
                title,
                body,
                {"choices": shown, "selected": selected, "search": search, "prompt": prompt},
            )
            index = action.get("index")
        return None if index is None else offered[index].value

    async def review(
        self, title: str, body: View, choices: Mapping[str, T], *, prompt: str | None = None
    ) -> T | Entered | None:
        """Ask about something long: `body` gets the screen, above one line of choices.

        `prompt` adds an input line with that placeholder, whose text comes back as `Entered`.
        Outside the terminal this is a `menu`, with no input line.
        """
        if not self._display.in_terminal:
            return await self.menu(title, choices, body=body)
        offered = [Choice(*pair) for pair in choices.items()]
        settings: PanelSettings = {
            "review": True,
            "choices": describe_choices(offered),
            "prompt": prompt and one_line(prompt),
        }
        action = await ask_in_panel(self._display, title, body, settings)
        if "text" in action:
            return Entered(action["text"])
        return offered[action["index"]].value if "index" in action else None

    async def pick_model(self, title: str, models: Sequence[Model] | None = None) -> Model | None:
        """Search `models`, or all that the user has credentials for."""
        choices = [
            Choice(str(model), model, f"${model.cost.input:g} in, ${model.cost.output:g} out · {model.name}")
            for model in (await self._connection.call(protocol.models) if models is None else models)
        ]
        return await self.menu(title, choices, search=True)

    async def secret(self, title: str) -> SecretStr | None:
        """Ask for one line that shows as dots. An RPC client gets an ordinary input dialog."""
        if not self._display.in_terminal:
            typed = await self.input(title)
        else:
            typed = (await ask_in_panel(self._display, title, None, {"prompt": "", "secret": True})).get(
                "text"
            )
        return SecretStr(typed.strip()) if typed and typed.strip() else None

    async def confirm(self, title: str, message: str = "") -> bool:
        """Ask yes or no. Dismissing it means no."""
        return bool(
            await self._connection.call(
                protocol.confirm, title=self._display.signed(title), message=plain(message)
            )
        )

    @overload
    async def select(self, title: str, options: Mapping[str, T]) -> T | None: ...
    @overload
    async def select(self, title: str, options: Sequence[str]) -> str | None: ...
    async def select(self, title: str, options: Mapping[str, Any] | Sequence[str]) -> Any:
        """The chosen option or, from a mapping of labels to values, its value. None if dismissed."""
        index = await self._pick(title, list(options))
        values = list(options.values() if isinstance(options, Mapping) else options)
        return None if index is None else values[index]

    async def _pick(self, title: str, labels: Sequence[str]) -> int | None:
        places: dict[str, int] = {}
        for index, label in enumerate(labels):
            shown = one_line(label)
            while shown in places:  # Pi answers with the label, so no two may be the same
                shown += " "
            places[shown] = index
        chosen = await self._connection.call(
            protocol.select, title=self._display.signed(title), options=list(places)
        )
        return None if chosen is None else places.get(chosen)

    async def input(self, title: str, placeholder: str = "") -> str | None:
        """Ask for one line."""
        return await self._connection.call(
            protocol.input, title=self._display.signed(title), placeholder=one_line(placeholder)
        )

    async def edit(self, title: str, text: str = "") -> str | None:
        """Ask for several lines, starting from `text`."""
        return await self._connection.call(protocol.edit, title=self._display.signed(title), text=plain(text))

    async def editor_text(self) -> str:
        """What the user has typed and not sent. Empty outside the terminal."""
        return await self._connection.call(protocol.editor_text)

    async def set_editor_text(self, text: str) -> None:
        """Replace it, without sending. In print and JSON modes this goes to standard error."""
        await self._connection.call(protocol.set_editor_text, text=plain(text))

    async def copy(self, text: str) -> None:
        """Put it on the clipboard. Outside the terminal, or with no clipboard, it raises `PiError`."""
        await self._connection.call(protocol.copy, text=plain(text))

    async def wait_for_key(self) -> None:
        """Return at the next key press or paste, which Pi still gets. Outside the terminal, never."""
        await self._connection.call(protocol.wait_for_key)
