"""The demo's menu of tours. The demo copies this file to Pi's extensions folder."""

import json
import os

from piplug import Completion, Plugin, PluginError, Session
from piplug.views import Choice, Styled

plugin = Plugin("tours")
TOURS: dict[str, dict[str, str]] = json.loads(os.environ.get("PIPLUG_DEMO_TOURS", "{}"))
"""Each title's steps."""


@plugin.command
async def tour(pi: Session, args: str) -> None:
    """Pick a feature to try."""
    titles = list(TOURS)
    title = next((it for it in titles if it.casefold() == args.casefold()), None)
    if args and not title:
        raise PluginError(f"No tour has that name. There are: {', '.join(titles)}.")
    choices = [Choice(it, it, next(iter(TOURS[it].values()), "")) for it in titles]
    if not (title := title or await pi.ui.menu("Which tour?", choices, search=True)):
        return
    steps = [Styled((typed, "accent"), f": {effect}") for typed, effect in TOURS[title].items()]
    await pi.ui.widget(
        [Styled((title, "bold"), ("  Type these in turn. /tour picks another.", "dim")), *steps]
    )


@tour.completer
async def titles(pi: Session, typed: str) -> list[Completion]:
    return [Completion(title) for title in TOURS if typed.strip() and typed.casefold() in title.casefold()]
