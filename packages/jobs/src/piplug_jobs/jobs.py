"""A session's jobs, and all in Pi that follows them: the row, the hooks, the background work, the entries."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from piplug import Entries, Hook, Memory, PluginError, Session, Settings, Topic, Work
from piplug.agents import release_bash, running_bash
from piplug.views import MessageKind
from piplug_jobs import names, prompts, views
from piplug_jobs.delivery import Delivery
from piplug_jobs.records import Address, Notices, Running, Unwatched
from piplug_jobs.settings import JobSettings
from piplug_jobs.supervisor import protocol
from piplug_jobs.supervisor.protocol import Spec, Status
from piplug_jobs.table import Table

_FRAME = 0.04


@dataclass(frozen=True)
class Declarations:
    settings: Settings[JobSettings]
    address: Memory[Address]
    running: Entries[Running]
    notices: MessageKind[Notices]
    unwatched: Topic[Unwatched]
    hooks: Sequence[Hook]
    """Off until the first job."""


class Jobs:
    def __init__(self, pi: Session, declared: Declarations) -> None:
        self._pi = pi
        self._declared = declared
        self.table = Table(pi, declared.address, self._declare_work)
        self.delivery = Delivery(pi, self.table, declared.notices, self._declare_work)
        self.user_wrote = False
        """Whether a message of the user's waits for the model's turn to end."""
        self._following: list[asyncio.Task[None]] = []
        self._workers: set[str] = set()
        self._stored: list[str] = []

    @property
    def settings(self) -> JobSettings:
        return self._declared.settings.get(self._pi)

    @property
    def limits(self) -> protocol.Limits:
        settings = self.settings
        return protocol.Limits(settings.log_megabytes * 1_000_000, settings.output_characters)

    async def open(self, pi: Session) -> None:
        """Before an agent starts a job."""
        await self.table.open()
        await self._begin_following()
        if pi.child and pi.child.id not in self._workers:
            self._workers.add(pi.child.id)
            self._pi.start_task(self.delivery.follow(pi.child))

    async def restore(self) -> None:
        """After /reload the jobs are still there. Otherwise the model is told that they are not."""
        await self.table.reopen()
        if self.table.is_open:
            self._stored = self._running
            await self._begin_following()
        elif (last := await self._declared.running.last(self._pi)) and last.names:
            await self._declared.running.append(self._pi, Running())
            await self.delivery.tell_lost(last.names)

    async def leave(self, *, returning: bool) -> None:
        if self.table.is_open:
            for task in self._following:
                task.cancel()
            if returning:
                # The next host looks for jobs only if the branch has an entry, and /tree may have left it.
                await self._declared.running.append(self._pi, Running(names=self._running))
            await self.table.ask(protocol.Leave(returning))

    @contextmanager
    def attending(self, pi: Session, job: Status, *, continues: bool = True) -> Iterator[None]:
        """Around a call that will itself report on the job."""
        self.delivery.attended.append(job.id)
        try:
            yield
        finally:
            self.delivery.attended.remove(job.id)
            self.table.wake()
            if continues:
                self._announce_unwatched(pi, job)

    def _announce_unwatched(self, pi: Session, job: Status) -> None:
        if not job.spec.read_only and any(it.id == job.id and it.has_processes for it in self.table.jobs):
            self._pi.start_task(self._declared.unwatched.announce(pi, Unwatched(name=job.spec.name)))

    async def move_bash(self) -> list[str]:
        """Make a job of each `bash` call that the model is waiting for, and return their names."""
        moved = []
        for call in await running_bash(self._pi):
            await self.open(self._pi)
            name = names.choose("", call.command, self.table.of(self._pi))
            spec = Spec(name, call.command, read_only=call.read_only)
            job, socket = await self.table.ask(protocol.Adopt(spec, self.limits, call.pid, call.mark))
            if await release_bash(self._pi, call, socket, prompts.moved(name)):
                moved.append(name)
                self._announce_unwatched(self._pi, job)
            else:  # it ended first
                await self.table.ask(protocol.Forget(job.id))
        if not moved:
            raise PluginError("The model is running no bash command, so there is none to move.")
        return moved

    @property
    def _running(self) -> list[str]:
        return [it.spec.name for it in self.table.of(self._pi) if it.is_running or it.has_news]

    def _declare_work(self) -> None:
        jobs = {it.id: it for it in (*self.table.jobs, *self.delivery.underway) if it.awaited}
        self._pi.background.declare(
            Work(f"job {it.spec.name}", it.spec.command, outlives_reload=True)
            for it in jobs.values()
            if not it.spec.owner
        )

    async def _begin_following(self) -> None:
        if not self._following:
            self._following = [self._pi.start_task(it) for it in (self.delivery.while_idle(), self._show())]
            await asyncio.gather(*(hook.switch(self._pi, True) for hook in self._declared.hooks))

    async def _show(self) -> None:
        table, shown = self.table, None
        while True:
            if table.lost:
                lost, table.lost = [it.spec.name for it in table.lost if not it.spec.owner], []
                if lost:
                    await self.delivery.tell_lost(lost)
            elif (running := self._running) != self._stored:
                self._stored = running
                await self._declared.running.append(self._pi, Running(names=running))
            elif (row := views.row_items(table.jobs)) != shown:
                await self._pi.ui.widget(views.widget(shown := row))
            else:
                await table.changed()
                await asyncio.sleep(_FRAME)  # a burst is drawn once, and the model is woken first
