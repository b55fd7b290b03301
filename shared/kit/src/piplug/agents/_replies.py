"""Following what the leader and its children write, cheaply enough for the longest replies."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from piplug._base.threads import methods_wait_in_def, waits_in_def
from piplug._session.session import Session, open_children
from piplug._wire import protocol


@methods_wait_in_def
@dataclass(frozen=True)
class ReplyText:
    """The next few hundred characters of a reply that is being written."""

    pi: Session
    """The session of the agent that writes it."""
    reply: int
    """Differs from one of that agent's replies to the next."""
    kind: Literal["text", "thinking"]
    text: str

    async def cut(self, keep: int, note: str) -> bool:
        """End the reply as if the model had, so that the run goes on to any message that waits.

        `keep` characters of its text stay, followed by `note`. False if it has already ended.
        """
        child = self.pi.child.id if self.pi.child else None
        return await self.pi._connection.call(
            protocol.cut_reply, child=child, reply=self.reply, keep=keep, note=note
        )


@waits_in_def
async def follow_replies(
    pi: Session, listener: Callable[[ReplyText], Awaitable[object]]
) -> asyncio.Task[None]:
    """Call `listener` with the text and thinking of each reply that starts from now on, in batches.

    Pi does not wait for it, and a reply's end that fills no batch is not sent. Cancel the task to stop.
    """
    connection, leader = pi._connection, pi.leader
    pieces = connection.stream(protocol.follow_replies)

    async def listen() -> None:
        async for piece in pieces:
            child = open_children(connection).get(piece["child"] or "")
            if child or not piece["child"]:
                writer = Session(connection, pi._plugin, child) if child else leader
                await listener(ReplyText(writer, piece["reply"], piece["kind"], piece["text"]))

    task = pi.start_task(listen())
    task.add_done_callback(lambda _: pieces.close())
    return task
