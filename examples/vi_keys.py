"""A few of vi's keys in Pi's editor. Escape starts normal mode, and i leaves it."""

from piplug import Plugin, Session
from piplug.events import SessionStart
from piplug.views import Styled

plugin = Plugin("vi-keys")
NORMAL = {"h": "left", "l": "right", "b": "alt+left", "w": "alt+right", "0": "home", "$": "end"}
NORMAL |= {"x": "delete", "D": "ctrl+k"}


async def follow_modes(pi: Session) -> None:
    async with pi.ui.editor_keys(["escape"]) as keys:
        await pi.ui.status("insert")
        async for key in keys:
            if key.name == "escape":
                # Escape is Pi's again, so a second one interrupts the agent.
                await keys.change(["text"], remap=NORMAL)
                await pi.ui.status(Styled(("normal", "bold accent")))
            elif key.text in ("i", "A"):
                if key.text == "A":
                    await pi.ui.press("end")
                await keys.change(["escape"])
                await pi.ui.status("insert")


@plugin.hook(has_ui=True)
async def start(pi: Session, event: SessionStart) -> None:
    if pi.mode == "tui":
        pi.start_task(follow_modes(pi))
