"""Questions to the user."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

from pydantic import SecretStr

from piplug._base.models import Model
from piplug._base.text import one_line, plain
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.protocol.shapes import PanelSettings
from piplug.views._blocks import View, as_text
from piplug.views._display import UsesDisplay
from piplug.views._forms import Answer, Question, ask_in_form
from piplug.views._panels import Choice, Entered, ask_in_panel, describe_choices

T = TypeVar("T")
_LONGEST_COUNTDOWN = 24 * 24 * 3600  # Node fires a longer timer at once


def _milliseconds(timeout: float | None) -> float | None:
    # To Pi, 0 means no limit.
    return None if timeout is None else max(1, min(timeout, _LONGEST_COUNTDOWN) * 1000)


@methods_wait_in_def
class Dialogs(UsesDisplay):
    async def confirm(self, title: str, message: str = "", *, timeout: float | None = None) -> bool:
        """Ask yes or no. Dismissing it means no, and so does a countdown of `timeout` seconds that ends."""
        return bool(
            await self._connection.call(
                protocol.confirm,
                title=self._display.signed(title),
                message=plain(message),
                timeout=_milliseconds(timeout),
            )
        )

    @overload
    async def select(
        self, title: str, options: Mapping[str, T], *, timeout: float | None = None
    ) -> T | None: ...
    @overload
    async def select(
        self, title: str, options: Sequence[str], *, timeout: float | None = None
    ) -> str | None: ...
    async def select(
        self, title: str, options: Mapping[str, Any] | Sequence[str], *, timeout: float | None = None
    ) -> Any:
        """The chosen option or, from a mapping of labels to values, its value. None if dismissed."""
        index = await self._pick(title, list(options), timeout)
        values = list(options.values() if isinstance(options, Mapping) else options)
        return None if index is None else values[index]

    async def _pick(self, title: str, labels: Sequence[str], timeout: float | None = None) -> int | None:
        places: dict[str, int] = {}
        for index, label in enumerate(labels):
            shown = one_line(label)
            while shown in places:  # Pi answers with the label, so no two may be the same
                shown += " "
            places[shown] = index
        chosen = await self._connection.call(
            protocol.select,
            title=self._display.signed(title),
            options=list(places),
            timeout=_milliseconds(timeout),
        )
        return None if chosen is None else places.get(chosen)

    async def input(self, title: str, placeholder: str = "", *, timeout: float | None = None) -> str | None:
        """Ask for one line."""
        return await self._connection.call(
            protocol.input,
            title=self._display.signed(title),
            placeholder=one_line(placeholder),
            timeout=_milliseconds(timeout),
        )

    async def edit(self, title: str, text: str = "") -> str | None:
        """Ask for several lines, starting from `text`."""
        return await self._connection.call(protocol.edit, title=self._display.signed(title), text=plain(text))

    async def secret(self, title: str) -> SecretStr | None:
        """Ask for one line that shows as dots. An RPC client gets an ordinary input dialog."""
        if not self._display.in_terminal:
            typed = await self.input(title)
        else:
            typed = (await ask_in_panel(self._display, title, None, {"prompt": "", "secret": True})).get(
                "text"
            )
        return SecretStr(typed.strip()) if typed and typed.strip() else None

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

    async def form(self, *questions: Question) -> list[Answer] | None:
        """Ask in one form, with a tab for each question. Over RPC they are plain dialogs, one by one."""
        return await ask_in_form(self._display, questions)
