"""Carry what matters into a new session, or carry the whole conversation into another folder."""

from piplug import Plugin, PluginError, Session

plugin = Plugin("handoff")

SYSTEM = "Write the first message of a new session: the facts that the task needs, and then the task."
SAMPLE = ("[User]: CI runs on Python 3.11.\n\nTask: add 3.12", "CI runs on Python 3.11 only. Add 3.12.")


@plugin.command
async def handoff(pi: Session, task: str) -> None:
    """Start an empty session, with a briefing for a task left in the editor."""
    if await pi.has_pending_messages():
        raise PluginError("Messages are still queued. Let them run first.")
    reply = await pi.ask(f"{await pi.transcript()}\n\nTask: {task}", system=SYSTEM, history=[SAMPLE])
    await pi.new_session(draft=reply.text, name=task)


@plugin.command
async def handback(pi: Session) -> None:
    """Return to the session that this one came from."""
    this = next((it for it in await pi.saved_sessions() if it.id == pi.id), None)
    if not (this and this.parent):
        raise PluginError("This session did not come from another.")
    await pi.switch_session(this.parent)


@plugin.command
async def cd(pi: Session, folder: str) -> None:
    """Go on with this conversation in another folder."""
    await pi.fork(cwd=folder, message=f"The working folder was {pi.cwd}. It is now {folder}.")
