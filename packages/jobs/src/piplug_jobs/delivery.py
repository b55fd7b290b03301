"""Telling the model of its jobs, once.

News waits in the supervisor, where a tool call may take it first, and never in Pi's queues, which Escape
empties. It joins the conversation between two turns, or starts a run if Pi is idle.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from piplug import PiError, PluginError, Session
from piplug.agents import Child, shell_output
from piplug.views import MessageKind
from piplug_jobs import prompts
from piplug_jobs.records import Notice, Notices, Outcome
from piplug_jobs.supervisor.protocol import Look, Report, Status, Stop
from piplug_jobs.table import Table


def outcome(job: Status) -> Outcome:
    return "running" if job.is_running else "error" if job.code and not job.stopped_by else "success"


async def checked(pi: Session, report: Report) -> Report:
    """With all that the job printed in `output`, as the extensions' hooks on results of `bash` leave it."""
    job = report.status
    text = await shell_output(pi, job.spec.command, prompts.printed(report), ok=not job.code)
    return replace(report, output=text)


class Delivery:
    def __init__(
        self, pi: Session, table: Table, kind: MessageKind[Notices], changed: Callable[[], None]
    ) -> None:
        self._pi = pi
        self._table = table
        self._kind = kind
        self._changed = changed
        self._turn = asyncio.Lock()
        self.attended: list[int] = []
        """Jobs whose news a tool call is about to take."""
        self.underway: list[Status] = []
        """Jobs whose news has left the supervisor, and has not yet reached the conversation."""

    def _due(self, owner: str = "") -> list[Status]:
        jobs = self._table.jobs
        return [it for it in jobs if it.has_news and it.spec.owner == owner and it.id not in self.attended]

    async def while_idle(self) -> None:
        while True:
            await self._table.until(self._due)
            await self._pi.wait_until_idle()
            # With no user and nothing awaited, Pi is about to exit.
            if self._pi.has_ui or self._pi.background.busy:
                await self.post(is_idle=True)
            else:
                await self._table.changed()

    async def post(self, *, is_idle: bool) -> bool:
        """Returns whether the model should answer. Escape must not part taking news from sending it."""
        return bool(self._due()) and await asyncio.shield(self._post(is_idle))

    async def _post(self, is_idle: bool) -> bool:
        async with self._turn:
            self.underway = self._due()
            try:
                if not (reports := await self._take(self._pi, self.underway)):
                    return False
                wakes = any(map(self._wakes, reports))
                record = Notices(notices=[_stored(it) for it in reports])
                await self._kind.send(self._pi, _text(reports), record, run=wakes and is_idle)
                return wakes
            finally:
                self.underway = []
                self._changed()

    def _wakes(self, report: Report) -> bool:
        """A user who has stopped a job, or has a server that runs, needs no reply about it."""
        news = report.news
        if news.ended:
            return not report.status.stopped_by
        is_only_idle = news.idle in ("listening", "silent") and not news.matches
        return not (is_only_idle and self._pi.has_ui)

    async def _take(self, pi: Session, jobs: Collection[Status]) -> list[Report]:
        reports = []
        for job in jobs:
            with suppress(PluginError):  # the supervisor has died, which is reported by itself
                reports.append(await checked(pi, await self._table.ask(Look(job.id, brief=True))))
        return reports

    async def tell_lost(self, names: list[str]) -> None:
        notices = [Notice(name=it, state="no longer running", outcome="error") for it in names]
        await self._kind.send(self._pi, prompts.lost(names), Notices(notices=notices))

    async def follow(self, worker: Child) -> None:
        """Pass news on while the worker runs, and end its jobs when it ends."""

        async def steer() -> None:
            while True:
                await self._table.until(lambda: worker.is_running and self._due(worker.id))
                with suppress(PiError):
                    if reports := await self._take(worker.session, self._due(worker.id)):
                        await worker.steer(_text(reports))

        steering = self._pi.start_task(steer())
        await worker.wait_closed()
        steering.cancel()
        own = [it for it in self._table.jobs if it.spec.owner == worker.id]
        await asyncio.gather(*(self._table.ask(Stop(it.id, "owner")) for it in own), return_exceptions=True)


def _text(reports: list[Report]) -> str:
    return "\n\n".join(map(prompts.notice, reports))


def _stored(report: Report) -> Notice:
    job = report.status
    return Notice(
        name=job.spec.name, state=prompts.state(job), outcome=outcome(job), text=prompts.body(report)
    )
