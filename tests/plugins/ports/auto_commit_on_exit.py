"""Does what Pi's auto-commit-on-exit does: leaving commits the work, named after the last reply."""

from piplug import Plugin, Session
from piplug.events import SessionShutdown

plugin = Plugin("auto-commit-on-exit")


@plugin.hook(timeout=60)
async def leaving(pi: Session, event: SessionShutdown) -> None:
    if (await pi.exec("git", "status", "--porcelain")).stdout:
        replies = [it.message.text for it in await pi.history() if it.message.role == "assistant"]
        await pi.exec("git", "add", "--all", check=True)
        await pi.exec("git", "commit", "-m", f"[pi] {(replies or ['Unfinished'])[-1][:50]}", check=True)
