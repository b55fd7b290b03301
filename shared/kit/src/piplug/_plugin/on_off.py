"""The subcommands `on` and `off`, for a setting that is true or false."""

from typing import Any

from piplug._plugin.commands import Command
from piplug._session.session import Session
from piplug._settings.layers import Settings


def add_on_off(
    command: Command, settings: Settings[Any], field: str, *, on: str, off: str, then: str = ""
) -> None:
    """Give `command` the subcommands `on` and `off`, which save `field` with `settings.choose`.

    `on` and `off` are their descriptions. After a change, `/command then` runs, to show the new state.
    """

    def add(name: str, value: bool, description: str) -> None:
        async def choose(pi: Session) -> None:
            if await settings.choose(pi, **{field: value}):
                await command.run(pi, then)

        command.subcommand(name)(choose).description = description

    add("on", True, on)
    add("off", False, off)
