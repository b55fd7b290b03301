"""Sending the queue's prompts, one each time that Pi has nothing left to do."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel

from piplug import PiError, Plugin, Session
from piplug.events import AgentSettled, SessionStart, SessionTree
from piplug_continue import views
from piplug_continue.queue import Queue


class _GoalStopped(BaseModel):
    status: str


@dataclass
class _Runtime:
    queue: Queue = field(default_factory=Queue)
    held: bool = False
    editors: int = 0
    asked_after: str | None = None
    """The user's last message, while a run has ended by asking for their next. No queued prompt is that."""
    sending: asyncio.Task[None] | None = None

    @property
    def may_send(self) -> bool:
        return bool(self.queue.prompts) and not (self.held or self.editors or self.asked_after)


class Sender:
    def __init__(self, plugin: Plugin) -> None:
        self._stored = plugin.entries(Queue, "queue")
        self._runtime = plugin.state(_Runtime)
        self._settled = plugin.hook(enabled=False, wait=True)(self._run_settled)
        self._moved = plugin.hook(enabled=False)(self._tree_moved)
        plugin.hook(restores=True)(self._restore_queue)
        plugin.listener("goal.stopped")(self._goal_stopped)

    def queue(self, pi: Session) -> Queue:
        return self._runtime.get(pi).queue

    def is_held(self, pi: Session) -> bool:
        return self._runtime.get(pi).held

    async def change(self, pi: Session, change: Callable[[Queue], Queue]) -> None:
        now = self._runtime.get(pi)
        now.queue = change(now.queue)
        if not now.queue.prompts:
            now.held, now.asked_after = False, None
        await self._stored.append(pi, now.queue)
        await self._show(pi)

    async def hold(self, pi: Session, held: bool) -> None:
        now = self._runtime.get(pi)
        now.held, now.asked_after = held, None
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
        if now.may_send and not now.sending:
            await self._send_next(pi)
        self._keep_sending(pi)

    def _keep_sending(self, pi: Session) -> None:
        now = self._runtime.get(pi)
        if not now.sending:
            now.sending = pi.start_task(self._send_all(pi))

    async def _send_all(self, pi: Session) -> None:
        """Not in a hook: every plugin has its say on a run's end first, and Pi runs no command until then."""
        now = self._runtime.get(pi)
        try:
            while True:
                await pi.background.wait()
                await pi.wait_until_idle()  # also for a prompt that is sent, and whose run has yet to start
                if not now.may_send:
                    return
                await self._send_next(pi)
        finally:
            now.sending = None

    async def _send_next(self, pi: Session) -> None:
        now = self._runtime.get(pi)
        if not (await pi.is_idle() and now.may_send) or pi.background.busy:
            return
        prompt = now.queue.prompts[0]
        word = prompt.text.split()[0]
        now.editors += 1  # nothing else goes out before this one has
        try:
            await self.change(pi, lambda it: it.without(prompt))
            is_command = word.startswith("/") and any(it.name == word[1:] for it in await pi.commands())
            await (pi.run_command(prompt.text) if is_command else pi.send(prompt.text))
        except PiError:
            now.held = True
            await self.change(pi, lambda it: _first(it, prompt.text))
            raise
        finally:
            now.editors -= 1

    async def _show(self, pi: Session) -> None:
        now = self._runtime.get(pi)
        await pi.ui.widget(views.widget(now.queue, held=now.held, asked=bool(now.asked_after)), key="queue")
        await self._settled.switch(pi, bool(now.queue.prompts))
        await self._moved.switch(pi, now.queue.next_id > 1)

    async def _run_settled(self, pi: Session, event: AgentSettled) -> None:
        now, said = self._runtime.get(pi), await _last_said(pi)
        last = await pi.history(last=1, roles=["assistant"], clip=100)
        ending = getattr(last[0].message, "stop_reason", "") if last else ""
        if event.aborted or ending == "error":
            now.held = True
        elif ending == "toolUse":  # a tool has handed over to the user, as for the review of a plan
            now.asked_after = said
        elif now.asked_after != said:
            now.asked_after = None
        await self._show(pi)
        self._keep_sending(pi)

    async def _goal_stopped(self, pi: Session, goal: _GoalStopped) -> None:
        """What is queued behind a goal counts on its being met."""
        now = self._runtime.get(pi)
        if not now.queue.prompts:
            return
        if goal.status == "paused":
            now.held = True
        else:
            now.asked_after = await _last_said(pi)
        await self._show(pi)

    async def _restore_queue(self, pi: Session, event: SessionStart) -> None:
        await self._load(pi)

    async def _tree_moved(self, pi: Session, event: SessionTree) -> None:
        await self._load(pi)

    async def _load(self, pi: Session) -> None:
        """Held, because the user may no longer expect these to go out."""
        queue = self._runtime.get(pi).queue = await self._stored.last(pi) or Queue()
        await self.hold(pi, bool(queue.prompts))


async def _last_said(pi: Session) -> str:
    return "".join(it.id for it in await pi.prompts(last=1))


def _first(queue: Queue, text: str) -> Queue:
    longer = queue.adding(text)
    return longer.moving(longer.prompts[-1], 1)
