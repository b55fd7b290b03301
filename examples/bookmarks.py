"""Name a place in the conversation, and come back to it or branch off from it."""

from piplug import Plugin, PluginError, Session

plugin = Plugin("bookmarks")


async def find(pi: Session, name: str) -> str:
    for entry_id, label in (await pi.tree.labels()).items():
        if label == name:
            return entry_id
    raise PluginError(f'No bookmark is called "{name}". /mark lists them.')


@plugin.command
async def mark(pi: Session, name: str) -> None:
    """Bookmark the latest reply, or list the bookmarks."""
    if not name:
        marked = [entry for entry in await pi.tree.all() if entry.label]
        await pi.ui.notify("\n".join(f"{it.label}: {it.text[:60]}" for it in marked) or "No bookmarks.")
        return
    replies = await pi.tree.branch(types=["assistant"], last=1)
    if not replies:
        raise PluginError("There is no reply to bookmark yet.")
    await pi.tree.set_label(replies[0].id, name)


@plugin.command
async def back(pi: Session, name: str) -> None:
    """Return to a bookmark, with a summary of what was tried since."""
    await pi.go_to(
        await find(pi, name), summarize=True, instructions="Say what was tried, and why it failed."
    )


@plugin.command
async def branch_off(pi: Session, name: str) -> None:
    """Go on from a bookmark in a session of its own."""
    await pi.fork(await find(pi, name), name=f"From {name}")
