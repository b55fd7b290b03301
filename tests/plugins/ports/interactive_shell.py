"""Does what Pi's interactive-shell does: `!i command`, and `!vim` and the like, get the terminal."""

from piplug import Plugin, Session
from piplug.events import BashResult, UserBash

plugin = Plugin("interactive-shell")


@plugin.hook(timeout=None)
async def typed(pi: Session, event: UserBash) -> BashResult | None:
    if event.command.split()[0] not in ("i", "vim", "less", "top"):
        return None
    code = await pi.ui.run_in_terminal("sh", "-c", event.command.removeprefix("i "))
    return BashResult(f"It ended with {code}.", code)
