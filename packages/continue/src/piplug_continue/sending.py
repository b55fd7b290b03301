"""Sending the queue's prompts, one each time that Pi has nothing left to do."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from piplug import PiError, Plugin, Session
from piplug.events import AgentSettled, SessionStart, SessionTree
from piplug_continue import views
from piplug_continue.queue import Prompt, Queue


@dataclass
class _Runtime:
    queue: Queue = field(default_factory=Queue)
    held: bool = False
    editors: int = 0
    sent: bool = False
    """Whether a prompt is on its way or being answered."""
    waiting: asyncio.Task[None] | None = None


class Sender:
    def __init__(self, plugin: Plugin) -> None:
        self._stored = plugin.entries(Queue, "queue")
        self._runtime = plugin.state(_Runtime)
        self._settled = plugin.hook(enabled=False, wait=True)(self._run_settled)
        self._moved = plugin.hook(enabled=False)(self._tree_moved)
        plugin.hook(restores=True)(self._restore_queue)

    def queue(self, pi: Session) -> Queue:
        return self._runtime.get(pi).queue

    def is_held(self, pi: Session) -> bool:
        return self._runtime.get(pi).held

    async def change(self, pi: Session, change: Callable[[Queue], Queue]) -> None:
        now = self._runtime.get(pi)
        now.queue = change(now.queue)
        await self._stored.append(pi, now.queue)
        await self._show(pi)

    async def hold(self, pi: Session, held: bool) -> None:
        self._runtime.get(pi).held = held
        await self._show(pi)

    @asynccontextmanager
    async def editing(self, pi: Session) -> AsyncIterator[None]:
        """Nothing goes out from under the user's hands. Afterwards the next prompt does, if it may."""
        now = self._runtime.get(pi)
        now.editors += 1
        try:
            yield
        finally:
            now.editors -= 1
        await self._send_next(pi)

    async def _send_next(self, pi: Session) -> None:
        now = self._runtime.get(pi)
        while await pi.is_idle() and now.queue.prompts and not (now.held or now.editors or now.sent):
            if pi.background.busy:
                if not now.waiting or now.waiting.done():
                    now.waiting = pi.start_task(self._send_after_background(pi))
                return
            await self._send(pi, now.queue.prompts[0])

    async def _send(self, pi: Session, prompt: Prompt) -> None:
        now, word = self._runtime.get(pi), prompt.text.split()[0]
        now.sent = True
        commands = await pi.commands() if word.startswith("/") else []
        command = next((it for it in commands if it.name == word[1:]), None)
        await self.change(pi, lambda it: it.without(prompt))
        try:
            await (pi.run_command(prompt.text) if command else pi.send(prompt.text))
        except PiError:
            now.sent, now.held = False, True
            await self.change(pi, lambda it: _first(it, prompt.text))
            raise
        if command and command.source == "extension":
            now.sent = False  # it may start no run, and then no end of one would say that it is over

    async def _send_after_background(self, pi: Session) -> None:
        await pi.background.wait()
        await self._send_next(pi)

    async def _show(self, pi: Session) -> None:
        now = self._runtime.get(pi)
        now.held &= bool(now.queue.prompts)
        await pi.ui.widget(views.widget(now.queue, held=now.held), key="queue")
        await self._settled.switch(pi, now.sent or bool(now.queue.prompts))
        await self._moved.switch(pi, now.queue.next_id > 1)

    async def _run_settled(self, pi: Session, event: AgentSettled) -> None:
        now = self._runtime.get(pi)
        last = await pi.history(last=1, roles=["assistant"], clip=100)
        now.sent = False
        now.held |= event.aborted or any(getattr(it.message, "stop_reason", "") == "error" for it in last)
        await self._show(pi)
        await self._send_next(pi)

    async def _restore_queue(self, pi: Session, event: SessionStart) -> None:
        await self._load(pi)

    async def _tree_moved(self, pi: Session, event: SessionTree) -> None:
        await self._load(pi)

    async def _load(self, pi: Session) -> None:
        """Held, because the user may no longer expect these to go out."""
        self._runtime.get(pi).queue = await self._stored.last(pi) or Queue()
        await self.hold(pi, True)


def _first(queue: Queue, text: str) -> Queue:
    longer = queue.adding(text)
    return longer.moving(longer.prompts[-1], 1)
