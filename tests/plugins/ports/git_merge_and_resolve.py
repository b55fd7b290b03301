"""Does what Pi's git-merge-and-resolve does: it merges upstream, and the model resolves conflicts."""

from piplug import Plugin, Session
from piplug.events import AgentEnd

plugin = Plugin("git-merge-and-resolve")


@plugin.hook(wait=True, timeout=60)
async def merge(pi: Session, event: AgentEnd) -> None:
    if not (await pi.exec("git", "status", "--porcelain")).stdout:
        await pi.exec("git", "fetch")
        await pi.exec("git", "merge", "--no-ff", "@{upstream}")
    markers = await pi.exec("git", "grep", "--line-number", "^<<<<<<< ")
    if markers.stdout:
        await pi.send(f"Resolve these conflicts:\n{markers.stdout}")
