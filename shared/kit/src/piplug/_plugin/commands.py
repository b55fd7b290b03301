"""Slash commands, with subcommands and completion."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, overload

from piplug._base.errors import PluginError
from piplug._base.handlers import (
    MaybeAsync,
    add_once,
    check_name,
    check_parameters,
    dashed_name,
    invoke,
    summary,
)
from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._session.stores import State
from piplug._wire import protocol
from piplug._wire.protocol.shapes import CommandEntry
from piplug.messages import ImagePart
from piplug.views._callbacks import Completion

Action = Callable[[Session, str], MaybeAsync[None]] | Callable[[Session], MaybeAsync[None]]
Completer = Callable[[Session, str], MaybeAsync[Iterable[str | Completion]]]


@methods_wait_in_def
class Command:
    """`action` takes `(pi, args)`, or `(pi)` if the command has no arguments.

    To get the images that came with the command, it also takes the keyword argument `images=()`.
    """

    def __init__(self, name: str, action: Action, description: str | None = None) -> None:
        self.name = check_name("command", name, r"\w[\w.:-]*", "letters, digits, - _ . and :, with no /")
        self.description = summary(action) if description is None else description
        parameters = inspect.signature(action).parameters.values()
        self._takes_args = sum(it.kind not in (it.KEYWORD_ONLY, it.VAR_KEYWORD) for it in parameters) > 1
        self._takes_images = any(it.name == "images" and it.kind is it.KEYWORD_ONLY for it in parameters)
        check_parameters(action, *["pi", "args"][: 1 + self._takes_args])
        self._action = action
        self._subcommands: dict[str, Command] = {}
        self._completer: Completer | None = None

    @overload
    def subcommand(self, target: Action, /) -> "Command": ...
    @overload
    def subcommand(self, target: str, /) -> Callable[[Action], "Command"]: ...
    def subcommand(self, target: Action | str, /) -> Any:
        """Handle `/command name ...`. One that takes no arguments matches only when it stands alone."""
        return declare_command(self._subcommands, target)

    def completer(self, function: Completer) -> Completer:
        """Offer arguments. `function` gets what is typed so far; plain strings are filtered by it."""
        check_parameters(function, "pi", "typed")
        self._completer = function
        return function

    @property
    def completes(self) -> bool:
        """Whether it has anything to offer as its arguments are typed."""
        return bool(self._subcommands or self._completer)

    async def add(self, pi: Session) -> None:
        """Offer the command from now until the session ends or reloads. Adding it again replaces it."""
        added, key = ADDED_COMMANDS.get(pi), (pi._plugin, self.name)
        if key not in added and any(it.name == self.name for it in await pi.commands()):
            raise PluginError(f"There is already a command called /{self.name}.")
        added[key] = self
        await pi._connection.call(protocol.add_command, plugin=pi._plugin, command=self._entry())

    def _entry(self) -> CommandEntry:
        return {"name": self.name, "description": one_line(self.description), "completes": self.completes}

    async def run(self, pi: Session, args: str) -> None:
        """Do what `/name args` does."""
        await self._run(pi, args, self.name, [])

    async def _run(self, pi: Session, args: str, typed: str, images: list[ImagePart]) -> None:
        word, rest = _first_word(args)
        subcommand = self._subcommands.get(word.casefold())
        if subcommand and (subcommand._takes_args or subcommand._subcommands or not rest):
            await subcommand._run(pi, rest, f"{typed} {subcommand.name}", images)
        elif word and not self._takes_args:
            # What was typed is not repeated: it may be a key that was meant for a masked input.
            known = f"Use one of: {', '.join(self._subcommands)}." if self._subcommands else ""
            await pi.ui.notify(f"{self.name} does not take that. {known}".strip(), "warning")
        else:
            if images and not self._takes_images:
                told = f"/{typed} takes no images, so it runs without the ones that you attached."
                await pi.ui.notify(told, "warning")
            attached = {"images": images} if self._takes_images else {}
            await invoke(self._action, pi, *([args.strip()] if self._takes_args else []), **attached)

    async def complete(self, pi: Session, typed: str) -> list[Completion]:
        """What to offer after `/name typed`."""
        word, rest = _first_word(typed)
        subcommand = self._subcommands.get(word.casefold())
        if subcommand and typed.lstrip() != word:
            inner = await subcommand.complete(pi, rest)
            return [Completion(f"{word} {it.value}", it.description, it.label or it.value) for it in inner]
        start = typed.lstrip().casefold()
        found = [
            Completion(it.name, it.description)
            for key, it in self._subcommands.items()
            if key.startswith(start)
        ]
        for offer in await invoke(self._completer, pi, typed) if self._completer else ():
            if isinstance(offer, Completion):
                found.append(offer)
            elif start in offer.casefold():
                found.append(Completion(offer))
        # While Pi shows a list, Enter picks from it; a finished argument should be sent instead.
        return [] if any(it.value.casefold() == start for it in found) else found


ADDED_COMMANDS: State[dict[tuple[str, str], Command]] = State(dict)
"""By plugin and name."""


def declare_command(table: dict[str, Command], target: Action | str) -> Any:
    """The body of a decorator that is used bare or with a name."""

    def add(action: Action) -> Command:
        command = Command(target if isinstance(target, str) else dashed_name(action), action)
        add_once(table, command.name.casefold(), command, "command")
        return command

    return add if isinstance(target, str) else add(target)


def _first_word(text: str) -> tuple[str, str]:
    word, *rest = re.split(r"\s+", text.lstrip(), maxsplit=1)
    return word, "".join(rest)
