"""A worker's changes, as `/agent-teams diff` shows them."""

from piplug import Session, cut
from piplug.views import Markdown

_MOST_BYTES = 500_000


async def show(pi: Session, name: str, patch: str) -> None:
    if pi.mode != "tui" or not patch:
        await pi.ui.notify(cut(patch) or f"{name} has changed no file.")
        return
    fence = "`" * 12
    async with pi.ui.pane(f"Changes of {name}", height=1) as pane:
        body = Markdown(f"{fence}diff\n{cut(patch, _MOST_BYTES)}\n{fence}")
        await pane.show(body, keys={"q": "close", "escape": ""}, scroll="top")
        async for _ in pane:
            return
