"""Uses what Pi's overlay-qa-tests tries out: placing, stacking, hiding and focusing overlays."""

import asyncio

from piplug import Plugin, Session
from piplug.views import Entered, Pane, Pressed

plugin = Plugin("overlay-qa-tests")
KEYS = {"ctrl+n": "next", "ctrl+t": "hide the side"}


@plugin.command
async def overlays(pi: Session) -> None:
    """Open two boxes to type in, and one at the side of a wide screen."""
    async with (
        pi.ui.overlay(
            anchor="top-right", offset=(-2, 1), width=0.1, min_width=20, needs_columns=90, focus=False
        ) as side,
        pi.ui.overlay("First", anchor=(0, 0.5), width=40, prompt="", keys=KEYS, focus=False) as first,
        pi.ui.overlay("Second", anchor=(1, 0.5), width=40, prompt="", keys=KEYS, focus=False) as second,
    ):

        async def serve(name: str, own: Pane, other: Pane) -> None:
            hidden = False
            async for action in own:
                match action:
                    case Entered(text):
                        await own.show(f"{name} got {text}")
                    case Pressed("ctrl+n"):
                        await other.focus()
                        await other.show("has the keys now")
                    case Pressed("ctrl+t"):
                        await side.hide(hidden := not hidden)
            await other.focus()
            await other.show(f"{name} is closed")

        await side.show("at the side")
        await first.focus()
        await first.show("is in front")
        await asyncio.gather(serve("First", first, second), serve("Second", second, first))
