"""Record the tracked files before each turn, and tell other extensions about it.

A JavaScript extension hears `checkpoints:made` on `pi.events`, and may emit `checkpoints:take`.
"""

from pydantic import BaseModel

from piplug import Plugin, Session
from piplug.events import TurnStart

plugin = Plugin("checkpoints")


class Wish(BaseModel):
    reason: str


async def take(pi: Session, reason: str) -> None:
    # This writes a commit, and leaves the files, the index and the list of stashes as they are.
    made = await pi.exec("git", "stash", "create", reason, timeout=20)
    if made.code == 0 and (commit := made.stdout.strip()):
        await pi.events.emit("checkpoints:made", {"commit": commit, "reason": reason})


@plugin.hook(wait=True)
async def before_turn(pi: Session, turn: TurnStart) -> None:
    """Pi waits, so no tool changes a file while git reads it."""
    await take(pi, f"turn {turn.turn_index}")


@plugin.listener("checkpoints:take")
async def on_request(pi: Session, wish: Wish) -> None:
    await take(pi, wish.reason)
    await pi.add_message(f"A checkpoint was asked for: {wish.reason}.", with_next_prompt=True)
