"""Does what Pi's git-checkpoint does: a fork offers the files as they were at that prompt."""

from piplug import Plugin, Session
from piplug.events import SessionBeforeFork, TurnEnd, TurnStart

plugin = Plugin("git-checkpoint")
latest = plugin.state(list[str])
by_prompt = plugin.state(dict[str, str])


@plugin.hook(wait=True)
async def take(pi: Session, event: TurnStart) -> None:
    latest.get(pi)[:] = (await pi.exec("git", "stash", "create")).stdout.split()


@plugin.hook(wait=True)
async def keep(pi: Session, event: TurnEnd) -> None:
    for commit in latest.get(pi):
        by_prompt.get(pi).setdefault((await pi.prompts(last=1))[0].id, commit)


@plugin.hook
async def offer(pi: Session, event: SessionBeforeFork) -> None:
    if (commit := by_prompt.get(pi).get(event.entry_id)) and await pi.ui.confirm("Restore the files?"):
        await pi.exec("git", "restore", f"--source={commit}", ".", check=True)
