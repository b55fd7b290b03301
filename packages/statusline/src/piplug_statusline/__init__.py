"""A footer of one coloured line."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from piplug import Plugin, PluginError, Session, add_on_off, one_line
from piplug.events import SessionStart
from piplug_statusline.settings import StatuslineSettings
from piplug_statusline.views import draw


@dataclass
class Shown:
    footer: asyncio.Task[None] | None = None


plugin = Plugin("statusline")
settings = plugin.settings(StatuslineSettings)
shown = plugin.state(Shown)


@plugin.hook(has_ui=True)
async def session_starts(pi: Session, event: SessionStart) -> None:
    follow_settings(pi)


@plugin.command
async def statusline(pi: Session) -> None:
    """Apply the status line's settings, or turn it on or off."""
    follow_settings(pi)
    options = settings.get(pi)
    state = f"on: {', '.join(options.segments)}" if options.enabled else "off. /statusline on turns it on"
    await pi.ui.notify(f"The status line is {state}.")


add_on_off(statusline, settings, "enabled", on="Show the status line.", off="Show Pi's own footer.")


@plugin.tool(contained=True, leader_only=True, when=lambda setup: settings.get(setup).name_tool)
async def name(pi: Session, title: Annotated[str, Field(max_length=80)]) -> str:
    """Title this session in a few words, once its topic is clear."""
    if not one_line(title):
        raise PluginError("The title is empty.")
    await pi.set_name(one_line(title))
    return "Named."


def follow_settings(pi: Session) -> None:
    state, options = shown.get(pi), settings.get(pi)
    if state.footer:
        state.footer.cancel()
    if options.enabled:
        state.footer = pi.start_task(pi.ui.footer(partial(draw, options, pi.cwd)))
