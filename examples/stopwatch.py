"""While the agent works, a stopwatch in the corner of the screen stands in for Pi's spinner."""

import asyncio
import itertools

from piplug import Plugin, Session
from piplug.events import AgentStart

plugin = Plugin("stopwatch")


async def count(pi: Session) -> None:
    async with pi.ui.overlay(anchor="top-right", width=14, focus=False) as corner:
        for seconds in itertools.count():
            await corner.show(f"busy {seconds // 60}:{seconds % 60:02}")
            await asyncio.sleep(1)


@plugin.hook(has_ui=True)
async def show(pi: Session, event: AgentStart) -> None:
    if pi.mode == "tui":
        await pi.ui.show_working(False)
        counting = pi.start_task(count(pi))
        await pi.wait_until_idle()
        counting.cancel()
